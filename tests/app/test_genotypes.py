from playwright.sync_api import expect

from tests.app.browsing import open_results
from tests.helpers import rows
from tests.jobs.test_analysis import write_trial


def test_the_page_ranks_the_genotypes_of_each_visit(page, serve, count):
    write_trial("2026-06-01")
    count(*write_trial())
    open_results(page, serve())
    card = page.locator("#genotypes")
    for place, visit in reversed(list(enumerate(rows("out/trial.csv")))):
        card.get_by_label("Site and date").select_option(index=place)
        expect(card).to_contain_text(f"Heritability {float(visit['heritability']):.2f}")
        expect(card.locator("td:nth-child(2)")).to_have_text(
            [
                x["genotype"].lstrip("'")
                for x in rows("out/genotypes.csv")
                if x["date"] == visit["date"]
            ]
        )
