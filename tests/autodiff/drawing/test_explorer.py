"""The explorer, in a real browser."""

import itertools
import shutil

import numpy as np
import pytest

import autodiff as ad
import nn
from autodiff import Tensor, Value
from autodiff.drawing.explorer import export, slots
from autodiff.engine.primitive import PRIMITIVES, elementwise
from autodiff.typesetting.terms import number_text
from tests.autodiff.drawing.scenes import AWKWARD_LABELS, network, worked_example
from tests.autodiff.operations import OPERATIONS


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("There is no chromium on PATH to test the explorer in")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 1280, "height": 720}, offline=True, reduced_motion="reduce")
        browser.close()


@pytest.fixture
def explore(tab, tmp_path):
    """Opens a graph's page. A script's error, or a request for anything else, fails the test."""
    problems = []
    path = tmp_path / "graph.html"
    listeners = {
        "pageerror": lambda error: problems.append(error.stack),
        "request": lambda request: request.url != path.as_uri() and problems.append(request.url),
    }

    def open_page(y, **options):
        ad.draw(y, path, **options)
        tab.goto(path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


def cards(page):
    """Each card's value and gradient as they are shown, by its title."""
    texts = "cards => cards.map(card => [...card.querySelectorAll('text')].map(text => text.textContent))"
    return {title: (value, gradient) for title, _, value, gradient in page.locator(".card").evaluate_all(texts)}


def card(page, title):
    return page.locator(".card").filter(has=page.locator(".title").and_(page.get_by_text(title, exact=True)))


def drag(page, title, pixels):
    box = card(page, title).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + pixels, y, steps=2)
    page.mouse.up()


def exact(page, field="gradient"):
    """The page's numbers for each node, unrounded."""
    return dict(page.evaluate("f => nodes.filter(n => n[f]).map(n => [n.name, entriesOf(n[f])])", field))


def set_inputs(page, numbers):
    script = """given => {
        for (const node of nodes) given[node.name]?.forEach((x, i) => (numbers[node.value[i]] = x));
        change(0, 0);
    }"""
    page.evaluate(script, {name: np.ravel(x).tolist() for name, x in numbers.items()})


def words(page, selector):
    return " ".join(page.inner_text(selector).split())


def test_numbers_after_a_drag_equal_pythons(explore):
    page = explore(worked_example()["E"])
    drag(page, "w23", -150)
    drag(page, "x1", 80)
    moved = exact(page, "value")
    assert (moved["w23"], moved["x1"]) == ([-0.6], [1.15])
    nodes = worked_example(x1=1.15, w23=-0.6)
    shown, gradients = cards(page), exact(page)
    for name, node in nodes.items():
        assert shown[name] == (f"{node.data:.4g}", f"grad {node.grad:.4g}")
        assert moved[name] + gradients[name] == pytest.approx([node.data, node.grad], rel=1e-12)
    assert f"×{nodes['y'].data * (1 - nodes['y'].data):.4g}" in page.locator(".local").all_text_contents()
    page.click("#reset")
    assert cards(page)["w13"] == ("0.3", "grad 0.02031")


def test_every_operation_gives_pythons_numbers_after_a_change(explore):
    def total(operations, seed):
        leaves, terms = {}, []
        for i, operation in enumerate(operations):
            kind = (lambda x, label: Value(x[()], label)) if operation.takes_scalars else Tensor
            inputs = [kind(x, f"in{i}_{j}") for j, x in enumerate(operation.arguments(seed))]
            leaves.update((x.label, x) for x in inputs)
            out = operation(*inputs)
            terms.append(np.sum(out * np.cos(np.arange(np.size(out))).reshape(np.shape(out))))
        return sum(terms), leaves

    def is_live(operation):
        y, _ = total([operation], 0)
        return isinstance(y, ad.Node) and slots.obstacle(y) is None

    live = list(filter(is_live, OPERATIONS))
    assert len(live) > 0.75 * len(OPERATIONS)
    for operations in live[::2], live[1::2]:
        page = explore(total(operations, 0)[0])
        y, leaves = total(operations, 1)
        y.backward()
        assert page.evaluate("whyFrozen") is None
        set_inputs(page, {name: x.data for name, x in leaves.items()})
        gradients = exact(page)
        assert page.evaluate("entriesOf(root.value)") == pytest.approx([y.item()], rel=1e-11)
        chain_rule = "e => [entriesOf(e.share)[0], entriesOf(e.target.gradient)[0] * entriesOf(e.local)[0]]"
        shares, products = np.transpose(page.evaluate(f"edges.filter(e => e.local).map({chain_rule})"))
        masked = np.isnan(products) & (shares == 0)  # an unselected entry contributes nothing, whatever its slope
        np.testing.assert_allclose(shares[~masked], products[~masked], rtol=1e-10, atol=1e-13)
        for name, x in leaves.items():
            found = gradients.get(name, np.zeros(x.size))
            assert found == pytest.approx(np.ravel(x.grad), rel=1e-10, abs=1e-13), name


def test_the_pages_functions_agree_with_numpy_at_awkward_points(explore):
    page = explore(Value(1.0))
    points = [0.0, 1.0, -1.0, 0.1, 0.5, -2.5, 1.5, 3.0, 9.0, 1e-9, -800.0, 800.0, np.inf, -np.inf, np.nan]
    elsewhere = {"relu", "sigmoid", "astype", "invert", "position"}
    for name, primitive in PRIMITIVES.items():
        if primitive.kind != "elementwise" or primitive.passes_on or primitive.definition or name in elsewhere:
            continue
        arity = len(primitive.rules) or getattr(primitive.compute, "nin", 1)
        cases = list(itertools.product([False, True] if name.startswith("bitwise") else points, repeat=arity))
        cases = cases[:: 11 if arity == 3 else 1]
        with np.errstate(all="ignore"):
            expected = primitive.compute(*np.array(cases).T)
        found = page.evaluate("([name, cases]) => cases.map(xs => Number(FUNCTIONS[name](...xs)))", [name, cases])
        np.testing.assert_allclose(found, expected, rtol=1e-12, err_msg=name)
    numbers = [*points, 3e-9, 12345.6, 9999.9, 0.00009999999, -1e100, 2 / 3, 1.0625, 0.15625, 1234.5, -0.0]
    assert page.evaluate("numbers => numbers.map(format)", numbers) == list(map(number_text, numbers))


def test_an_unselected_branch_leaks_no_nan_after_a_drag(explore):
    x = Value(1.0, label="x")
    y = np.where(x > 0, np.sqrt(x), 2 * x)
    y.backward()
    page = explore(y)
    drag(page, "x", -200)
    assert cards(page)["x"] == ("-1", "grad 2")


def test_a_loss_from_logits_follows_a_change(explore):
    p = Value(0.0, label="z").sigmoid()
    p.label = "p"
    loss = nn.bce(p, 1.0)
    loss.backward()
    page = explore(loss)
    for logit in 1.5, -60.0:
        set_inputs(page, {"z": logit})
        probability = 1 / (1 + np.exp(-logit))
        assert exact(page)["z"] + exact(page)["p"] == pytest.approx([probability - 1, -1 / probability], rel=1e-12)


def custom_exp(x):
    return ad.custom_op(lambda x: 2 * x, lambda g, out, x: (2 * g,), name="exp")(x)


def declared_by_the_user(x):
    return elementwise("twice", lambda x: 2 * float(x), lambda g, out, x: 2 * g)(x)


def changed_midway(x):
    x.data = 5.0
    first = x * 1
    x.data = 1.0
    return first + x


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (custom_exp, "only Python can compute exp"),
        (declared_by_the_user, "cannot compute twice"),
        (changed_midway, ".data was changed"),
        (lambda x: np.mean(2 * x * np.ones(30_000)), "more than 20,000 entries"),
    ],
)
def test_what_the_page_cannot_recompute_is_fixed_and_says_why(explore, make, reason):
    x = Value(1.0, label="x")
    try:
        y = make(x)
        y.backward()
        page = explore(y)
    finally:
        PRIMITIVES.pop("twice", None)
    assert reason in words(page, "#details")
    drag(page, "x", 100)
    card(page, "x").click()
    page.keyboard.press("ArrowUp")
    assert cards(page)["x"] == ("1", "grad 2")
    assert page.locator("#details input").count() == 0


def test_stepping_shows_values_then_gradients_and_the_sum_where_paths_meet(explore):
    x = Value(3.0, label="x")
    a = x * 5
    a.label = "a"
    y = a * x
    page = explore(y)
    assert cards(page) == {"x": ("3", ""), "a": ("15", ""), "y": ("45", "")}
    page.keyboard.press("Home")
    assert cards(page) == {"x": ("3", ""), "a": ("?", ""), "y": ("?", "")}
    page.keyboard.press("ArrowRight")
    assert "a = x · 5 = 15" in words(page, "#step")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    assert "∂y/∂x += ∂y/∂y × a = 1 × 15 = 15" in words(page, "#step")
    assert cards(page)["x"] == ("3", "15 + …")
    page.click("#next")
    assert "15 + 15 = 30" in words(page, "#step")
    assert cards(page)["x"] == ("3", "grad 30")


def test_playing_runs_to_the_end_and_stops(explore):
    y = Value(3.0) * 2
    y.backward()
    page = explore(y)
    page.evaluate("window.setInterval = (tick) => ((window.tick = tick), 1); null")
    page.keyboard.press("Space")
    assert (page.inner_text("#play"), cards(page)["y"]) == ("Pause", ("?", ""))
    page.evaluate("for (let i = 0; i < 4; i++) tick()")
    assert (page.inner_text("#play"), cards(page)["y"]) == ("Play", ("6", "grad 1"))


def test_the_keyboard_alone_selects_and_changes_a_value(explore):
    x = Value(1.0, label="x")
    y = x * x
    y.backward()
    page = explore(y)
    card(page, "x").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowUp")
    assert "∂y/∂x 2.2 x is used twice" in words(page, "#details")
    page.fill("#details input[type=number]", "-4")
    assert cards(page)["y"][0] == "16"


def test_boxes_open_and_close_and_cards_never_overlap(explore):
    page = explore(network()[1])
    folded = cards(page)
    assert "977 of 980 nodes are folded" in words(page, "#legend")
    card(page, "+ layer 1").click()
    card(page, "+ neuron 3").click()
    assert {"+ neuron 16", "W1[0,2]"} <= set(cards(page))
    faces = page.locator(".face").evaluate_all("faces => faces.map(face => face.getBoundingClientRect().toJSON())")
    for a, b in itertools.combinations(faces, 2):
        assert a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
    page.keyboard.press("0")
    page.get_by_text("− layer 1").click()
    assert cards(page) == folded


def test_a_box_opens_at_any_step(explore):
    page = explore(network((2, 2, 1), samples=2)[1], open=False)
    script = """() => boxes.slice(1).flatMap(box => [...Array(14).keys()].map(step => {
        if (!lineage(box.parent).every(around => around.open)) lineage(box.parent).forEach(b => b.open || toggle(b));
        goTo(step);
        toggle(box);
        return state.step;
    }))"""
    assert min(page.evaluate(script)) >= 0


def test_the_view_pans_zooms_and_fits(explore):
    page = explore(worked_example()["E"])
    before = card(page, "y").bounding_box()
    page.mouse.move(900, 100)
    page.mouse.down()
    page.mouse.move(850, 130)
    page.mouse.up()
    panned = card(page, "y").bounding_box()
    assert (panned["x"] - before["x"], panned["y"] - before["y"]) == pytest.approx((-50, 30), abs=0.1)
    page.dispatch_event("#canvas", "wheel", {"deltaY": -200})
    assert card(page, "y").bounding_box()["width"] > 1.5 * before["width"]
    page.click("#fit")
    assert card(page, "y").bounding_box() == pytest.approx(before, abs=0.1)


def test_the_theme_follows_the_system_and_the_key(explore):
    page = explore(Value(1.0))
    paper = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(paper)
    page.emulate_media(color_scheme="dark")
    dark = page.evaluate(paper)
    page.keyboard.press("t")
    assert light == page.evaluate(paper) == "rgb(255, 255, 255)" != dark
    page.emulate_media(color_scheme="light")


def test_labels_stay_text_in_the_page_and_in_a_notebooks_frame(explore):
    with ad.group(AWKWARD_LABELS[-3]):
        y = sum(Value(1.0, label=label) for label in AWKWARD_LABELS)
    y.backward()
    page = explore(y)
    assert set(AWKWARD_LABELS) <= set(cards(page))
    assert page.locator("img").count() == 0
    page.set_content(ad.draw(y).explorer()._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator(".card").first.wait_for()
    assert set(AWKWARD_LABELS) <= set(frame.locator(".title").all_text_contents())


def test_an_array_result_has_a_forward_pass_and_details(explore):
    x = Tensor([1.0, np.inf])
    page = explore(x * 2)
    card(page, "y").click()
    page.keyboard.press("End")
    assert "shape (2,) value 2 inf" in words(page, "#details")
    assert "FORWARD" in words(page, "#step")


def test_too_large_a_graph_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(export, "MOST_NODES", 10)
    with pytest.raises(ad.LimitError, match="fewer samples"):
        ad.draw(worked_example()["E"], tmp_path / "graph.html")
