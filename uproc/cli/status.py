"""``uproc status``."""

from uproc.cli.studies import SavedRun, print_table


def status(folder: SavedRun) -> None:
    """Count the done, failed and missing replicates of a saved run."""
    from uproc.montecarlo.storing.status import status_of
    from uproc.montecarlo.storing.store import Folder

    saved = Folder(folder)
    manifest = saved.manifest()
    found = status_of(saved.replicates(manifest), manifest)
    unfinished = found.settings[found.settings["failed"] + found.settings["missing"] > 0]
    if not unfinished.empty:
        print_table(unfinished)
    for exception, count in found.exceptions:
        print(f"{count:,} failed with {exception}")
    for change in manifest["changes"]:
        print(f"{change['time']}: {change['change']}{' (forced)' if change['forced'] else ''}")
    print(found)
