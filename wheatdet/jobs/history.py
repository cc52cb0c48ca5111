"""Undo and redo, over all the pictures of a count. Each is one more edit, so nothing is lost."""

from typing import NamedTuple

from wheatdet.errors import UserError
from wheatdet.results.corrections import Edit, Step, standing
from wheatdet.results.count_results import CountResults
from wheatdet.results.library import Subject


class Reversal(NamedTuple):
    edit: Edit  # to take back; to take back an undo is to redo
    subject: Subject
    action: str  # of the person's own edit


class History(NamedTuple):
    undo: Reversal | None
    redo: Reversal | None


def history(results: CountResults) -> History:
    """Edits of pictures that are no longer in the count are passed over."""
    shown, subjects = results.summary().by_subject, dict[Edit, Subject]()
    for subject, own in results.edits().items():
        for edit in own if subject in shown else []:
            if edit not in subjects or subject.entry.seen.name == edit.target.image:
                subjects[edit] = subject
    edits = sorted(subjects, key=lambda x: x.number)
    actions = {str(x.number): x.action for x in edits if x.action != "undo"}
    undo = next((Reversal(x, subjects[x], x.action) for x in reversed(standing(edits))), None)
    redone = set()
    for edit in reversed(edits):
        if edit.action != "undo":
            break
        redone.add(number := edit.steps[0].value)
        if number in actions and str(edit.number) not in redone:
            return History(undo, Reversal(edit, subjects[edit], actions[number]))
    return History(undo, None)


def reverse(results: CountResults, number: int) -> Reversal:
    """`number` is the edit that the person saw as next to undo or to redo."""
    with results.corrections.editing():
        for own in history(results):
            if own and own.edit.number == number:
                results.corrections.add(own.edit.target, [Step("undo", value=str(number))])
                return own
    raise UserError("There are newer edits from another window, so nothing was changed.")
