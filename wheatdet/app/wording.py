"""The page's own words, wherever the command line's name an option. They go by codes alone."""

from collections.abc import Sequence

from wheatdet.counting.review.reasons import Reason
from wheatdet.errors import UserError, explain

_MORE = "under “More about the layout”"

REFUSALS = {
    "ambiguous_ids": "{0} of the photos, such as {1}, fit several plots. Say where the id is in "
    f"a name, {_MORE}, or put each site's photos in a folder that is named as the layout spells "
    "the site. No plot may be listed twice.",
    "bad_inset": "The border to trim must be 0 or more.",
    "bad_pattern": "Where the id is in a name must hold {{plot}} once, as in {{plot}}_*.",
    "copied_layout": "These results are a copy, so the layout could be {0} or {1}. Choose the "
    "second, or drop either, under “Layout and scale”.",
    "copied_photos": "These results are a copy, so give the folder of photos, such as {0}.",
    "damaged": "{0} is damaged. Restore it from a backup. Or count the photos into a new folder, "
    "and copy corrections.csv there to keep your edits.",
    "dates_listed": "The layout gives these photos' dates, so leave the date empty.",
    "frame_size": "Give the frame's inner size in metres, from {0} to {1:g}, such as 0.5 or 0.5x1. "
    "It cannot be {2}.",
    "idle_encoding": f"A workbook knows its own encoding. Empty that field, {_MORE}.",
    "idle_id": f"{{0}} names each photo's plot. Empty the two fields about ids, {_MORE}.",
    "joins_dates": "One date would join pictures of {0} and {1}. Leave the date empty, or add one "
    "day's photos at a time.",
    "model_gone": "The model {0} is no longer there. Put it back, or choose a model under “Count "
    "everything again”.",
    "needs_mosaic": "Plot outlines need a georeferenced mosaic. For photos, choose a layout in "
    "Excel or CSV.",
    "needs_polygons": f"A layer or a border is for a mosaic's plot outlines. Empty it, {_MORE}.",
    "needs_table": f"The fields {_MORE} need a layout in Excel or CSV. Choose one, or empty them.",
    "no_column": "{0} has no column {1}.",
    "no_ids": "None of the photos, such as {0}, has an id of the layout, such as {1} under {2}, in "
    "its name, folder, comment or tag. A number that a camera may have written is never taken for "
    f"one. Choose another column, or say where the id is in a name, {_MORE}.",
    "no_plots": "{0} holds no plots. It needs a column such as plot or plot_id, the columns image "
    f"and plot, or a map with a plot's id in each cell. You can name another column {_MORE}.",
    "no_sheet": "The workbook has no sheet {0}. Its sheets: {1}.",
    "nothing_to_date": "There are no new or undated photos to give this date to. A photo's date "
    "can be changed where it is checked.",
    "other_layout": "{1} has changed, and no longer has {0} as it was counted. Read it under "
    "“Layout and scale” first.",
    "other_model": "The model's file has changed since these photos were counted. Choose “Count "
    "everything again”.",
    "other_polygons": "The plots' outlines have changed. Read them under “Layout and scale” first.",
    "photo_changed": "{0} has changed since it was counted, so it cannot be shown.",
    "photo_gone": "{0} is no longer there. Its count stays.",
    "recount_lacks": "All pictures must be counted again together, but {0} is no longer there. Put "
    "it back, give the folder that holds it now under “Add photos”, or leave it out.",
    "scale_of_mosaic": "A mosaic knows its own scale. Choose “It is a drone mosaic”, and give no "
    "scale in the layout.",
    "several_layers": f"{{0}} has the layers {{1}}. Name one {_MORE}.",
    "several_sheets": f"The sheets {{0}} all list photos. Name one {_MORE}.",
    "stopped": "An update of these results was stopped. Go back, and continue it first.",
    "two_encodings": "{0} is not saved as UTF-8, so a name could be {1} (in {2}) or {3} (in {4}). "
    f"Give the right encoding {_MORE}, or save the file as UTF-8.",
    "two_id_columns": "The columns {0} and {1} both fit the photos' names, and differ on {2}. Name "
    f"the one with the plots' ids {_MORE}.",
    "unfinished": "This count is not finished, or its folder has moved. Open it from the start.",
    "zipped": "{0} is a zip file. Unpack it, and choose {1} from it.",
}

REASONS = {
    "odd_heads": "the heads look far {0} than the model expects at this magnification",
    "unused_frame": "a frame encloses {0:.0%} of the photo, but the area is taken as the whole "
    "photo's: if it is the frame's, give the frame's size as the scale",
    "not_crop": "about {0:.0%} of its ground has no crop, as in an alley, so the density is too "
    "low: mark the crop",
    "video_scale": "a video's scale must be given as the size of a pixel or the ground that a "
    "frame shows, so there is no density",
    "unsure_overlap": "{0} and {1} may show the same ground, which would then count twice. Leave "
    "one out, or say that it shows other ground",
    "several_plots": "by {0} it could be plot {1}. Give its plot, or say where the id is in a name",
    "clues_disagree": "by {0} it could be plot {1}. Give its plot",
    "mixed_photos": "it adds up photos of {0} and of {1}. Leave some out, or confirm their plot",
}


def refusal(error: Exception) -> str | None:
    """None for a fault of wheatdet's."""
    if isinstance(error, UserError) and error.code in REFUSALS:
        return REFUSALS[error.code].format(*error.values)
    return explain(error)


def note(reasons: Sequence[Reason]) -> str:
    def worded(reason: Reason) -> str:
        sentence = REASONS.get(reason.code, reason.kind.sentence).format(*reason.values)
        return f"{reason.photo}: {sentence}" if reason.photo else sentence

    return "; ".join(map(worded, reasons))
