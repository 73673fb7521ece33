"""The scan against exact edits, and against planted routes."""

import pickle
from functools import partial

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from torch import nn

import paperlib
from paperlib import AuditError, Site


@pytest.fixture
def routed(wired):
    """Three tenths of the last token move to the first, between two sites."""

    def wiring(m, tokens):
        early = m.early(tokens)
        moved = torch.cat([0.3 * early[:, -1:], early[:, 1:-1], 0.7 * early[:, -1:]], dim=1)
        late = m.late(moved).mul_(2)
        return m.site(late[:, 0] + late[:, -1])

    return wired(wiring, early=nn.Identity(), late=nn.Identity())


def third(output):
    return output[:, 2]


def test_a_planted_route_is_mapped_in_the_order_asked(routed, tokens, x):
    sites = ["late", "early", "site", Site("late", position=-1), Site("early", pool="mean")]
    found = paperlib.scan(routed, tokens, x[:, 2], sites=sites[:4], readout=third)
    expected = [0.3, 0, 0, 0, 0.7, 0, 0, 0, 0, 1, 1, 0.7]
    assert found.table["transfer"].tolist() == pytest.approx(expected, abs=1e-4)
    assert found.table["position"].fillna(-1).tolist() == [*range(5), *range(5), -1, -1]
    assert all(weight.requires_grad and weight.grad is None for weight in routed.parameters())
    pooled = paperlib.scan(routed, tokens, x[:, 2], sites=sites[4], readout=third)
    assert pooled.table["transfer"][0] == pytest.approx(pooled.confirm().audits[0].transfer)


@pytest.mark.parametrize("kind", ["number", "classes", "counterfactual"])
def test_it_follows_exact_edits_through_a_readout_that_saturates(routed, tokens, x, kind):
    tokens[:, -1, 2] = x[:, 2].sign()
    flipped = tokens * torch.tensor([1, 1, -1, 1])
    quantity = np.where(x[:, 2] > 0, "up", "down") if kind == "classes" else tokens[:, -1, 2]
    options = {"counterfactual": (flipped, -quantity)} if kind == "counterfactual" else {}
    options |= {"readout": torch.tanh, "sites": ["early", "site"]}
    found = paperlib.scan(routed, tokens, quantity, **options)
    exact = found.confirm(2).table
    # The plain gradient would read about 0.14.
    assert sorted(exact["site"]) == ["early (position=4)", "site"]
    assert found.table["transfer"].nlargest(2).tolist() == pytest.approx(
        exact["transfer"], abs=0.05
    )


def test_a_flip_half_way_along_the_edit_is_seen(wired, x):
    signs, model = x.sign(), wired(lambda m, x: (30 * m.site(x)[:, 2]).tanh())
    flipped = signs * torch.tensor([1, 1, -1, 1])
    found = paperlib.scan(model, signs, signs[:, 2], counterfactual=(flipped, flipped[:, 2]))
    assert found.table["transfer"][0] == pytest.approx(1, abs=0.05)


def test_the_heat_map_and_the_summary(routed, tokens, x):
    found = paperlib.scan(routed, tokens, x[:, 2], readout=third)
    grid = found.plot(Figure().subplots()).images[0].get_array()
    np.testing.assert_allclose(grid[:, 0], [0, 0.3, 1], atol=1e-4)
    assert "11 cells" in repr(found)
    assert pickle.loads(pickle.dumps(found)).table.equals(found.table)


def test_a_path_that_gradients_cannot_see_is_warned_of(wired, x):
    model = wired(lambda m, x: (h := m.site(x)).detach() + 0.1 * h)
    with pytest.warns(RuntimeWarning, match="gradients miss"):
        paperlib.scan(model, x, x[:, 2], readout=third)


def test_a_readout_that_ignores_the_quantity_is_warned_of(wired, x):
    with pytest.warns(RuntimeWarning, match="almost nothing"):
        paperlib.scan(wired(), x, x[:, 0], readout=third)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"readout": lambda y: y.numpy()}, "No gradient"),
        ({"readout": lambda y: y[:, 2].round().long()}, "No gradient"),
        ({"readout": {"a": third}}, "one readout"),
        ({"patch": "probe"}, "pattern patch"),
        ({"sites": ["sight"]}, "nearest names"),
        ({"site": "site"}, "nearest are 'sites'"),
    ],
)
def test_refusals(wired, x, options, message):
    with pytest.raises(AuditError, match=message):
        paperlib.scan(wired(), x, x[:, 2], **options)


def test_confirm_finds_its_cell_in_a_table_that_was_edited(routed, tokens, x):
    found = paperlib.scan(routed, tokens, x[:, 2], sites=["late"], readout=third)
    found.table.index = found.table.index[::-1]
    assert found.confirm(1).audits[0].transfer == pytest.approx(0.7, abs=1e-4)


def test_a_site_that_no_gradient_reaches_is_named(wired, x):
    def wiring(m, x):
        early = m.early(x)
        with torch.no_grad():
            frozen = m.frozen(x)
        return 0.1 * early + frozen

    model = wired(wiring, early=nn.Identity(), frozen=nn.Identity())
    with pytest.warns(RuntimeWarning, match="No gradient reaches 'frozen',"):
        paperlib.scan(model, x, x[:, 2], sites=["early", "frozen"], readout=third)


def test_sites_that_print_alike_are_confirmed_apart(wired, tokens, x):
    model = wired(lambda m, tokens: m.site(tokens)[:, -1])
    sites = [Site("site", position=np.full(len(x), at), feature_axis=2) for at in (4, 0)]
    found = paperlib.scan(model, tokens, x[:, 2], sites=sites, readout=third)
    assert found.table["site"].is_unique
    assert found.confirm(1).table["transfer"].item() == pytest.approx(1, abs=1e-3)


def test_a_position_that_is_padding_is_refused(wired, tokens, x):
    samples = [row if number % 64 == 1 else row[2:] for number, row in enumerate(tokens)]
    model = wired(lambda m, tokens: m.site(tokens).sum(dim=1))

    def scan(position):
        site = Site("site", position=position, feature_axis=2)
        collate = partial(nn.utils.rnn.pad_sequence, batch_first=True)
        return paperlib.scan(model, samples, x[:, 2], sites=[site], readout=third, collate=collate)

    assert scan(2).table["transfer"].item() > 0.5
    with pytest.raises(AuditError, match="padding"):
        scan(-1)
