import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

import uproc
from uproc.report.figures import drawing_on, save_figure


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def png(figure):
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("venue", "width"), [("neurips", 5.5), ("jmlr", 6), ("icml", 6.75), (3.25, 3.25)]
)
def test_the_style_sets_the_width_and_then_restores_the_users_settings(venue, width):
    with mpl.rc_context({"font.size": 17}):
        before = dict(mpl.rcParams)
        with uproc.style(venue), drawing_on(None) as ax:
            assert ax.figure.get_figwidth() == width
        assert dict(mpl.rcParams) == before


def test_a_figure_looks_the_same_when_saved_after_the_block():
    with uproc.style():
        early, late = (plt.subplots()[1].plot([1, 2])[0].figure for _ in range(2))
        inside = png(early)
    assert png(late) == inside
    late.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()


def test_saving_is_reproducible(tmp_path):
    for name in "ab":
        with drawing_on(None) as ax:
            ax.plot([1, 2])
        save_figure(ax.figure, tmp_path, name)
    assert b"CreationDate" not in (tmp_path / "a.pdf").read_bytes()
    for suffix in ("pdf", "png"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


@pytest.mark.parametrize("venue", ["nature", 0, 400])
def test_an_unknown_venue_is_refused(venue):
    with pytest.raises(ValueError, match="'neurips', 'jmlr'"), uproc.style(venue):
        pass
