"""What the experiment found, in sentences that are computed from its figures."""

from collections.abc import Iterator
from statistics import fmean

from ..evaluation.details import Condition, Details
from ..evaluation.metrics import sign
from ..evaluation.outputs import Entrant
from ..evaluation.significance import Comparison
from .exports import p_value
from .summary import CONTRAST_LABELS, SplitSummary, best, label, shown_name

COLLAPSED = 0.1  # nats: of the KL, and of what another sentence's z costs
# The score in which a mask should show the image. It follows from the settings, not the results.
TELLING = {"colours": ("colours_relaxed", "colours_stems"), "people": ("people_relaxed",)}


def findings(
    splits: list[SplitSummary], systems: list[Entrant], training: list[bool]
) -> dict[str, list[str]]:
    """Answers by question. `splits` end with val; `training` says which pairs have an image."""
    *tests, val = splits
    if all(any(system in test.results() for test in tests) for system in val.results()):
        splits = tests or splits  # val is left out unless it has a system of its own
    found = {
        "Which system is best?": [" ".join(_best(split)).strip() for split in splits],
        "Which differences are real?": list(_differences(splits)),
        "Is z in use?": [
            _latent(s) for s in systems if s.figures and "kl" in s.figures[0].selected
        ],
        "Does the image help?": list(_image(splits, systems, training)),
    }
    return {question: list(filter(None, lines)) for question, lines in found.items() if any(lines)}


def _best(split: SplitSummary) -> Iterator[str]:
    main = split.facts.main or ""
    for results, among in (
        (split.results(), ""),
        (split.results(True), " of the description models"),
    ):
        if not (leaders := best(results, main)):
            continue
        names = _listed([shown_name(name, results[name]) for name in leaders])
        first = results[leaders[0]]
        verb = (
            "has a"
            if len(results) == 1
            else "has the best"
            if len(leaders) == 1
            else "share the best"
        )
        yield f"On {split.split}, {names} {verb} {label(main)}{among}: {first.scores[main]:.1f}."
        if not among and len(leaders) == 1 and (lead := split.facts.lead):
            verdict = "is significant" if lead.test.significant else "may be chance"
            yield f"Its lead over {lead.runner_up}, the next, {verdict}: {_figures(lead.test)}."
    yield from split.facts.notes


def _differences(splits: list[SplitSummary]) -> Iterator[str]:
    baseline = splits[0].params.evaluate.baseline
    for split in splits:
        main, results = split.facts.main or "", split.results() or split.results(True)
        tests = {shown_name(s, r): r.tests[main] for s, r in results.items() if main in r.tests}
        said = [
            f"{name} is {'better' if sign(main) * test.difference > 0 else 'worse'} than "
            f"{baseline}: {_figures(test, main)}."
            for name, test in tests.items()
            if test.significant
        ]
        if unclear := {name: test for name, test in tests.items() if not test.significant}:
            size = max(test.detectable for test in unclear.values())
            said.append(
                f"{'The' if said else 'the'} experiment cannot tell "
                f"{_listed(list(unclear), 'or')} from {baseline}; "
                f"a difference under about {size:.1f} in {label(main)} could have been missed."
            )
        if not said:
            lacking = "only one system" if baseline in results else f"no {baseline} to compare with"
            said = [f"nothing was tested: there is {lacking} (see evaluate.baseline)."]
        yield f"On {split.split}, " + " ".join(said)
    if any(split.facts.seeds == 1 for split in splits):
        yield "With one seed, even a significant difference may be the luck of training: add seeds."


def _latent(system: Entrant) -> str:
    runs = [figures.selected for figures in system.figures]
    kl, collapsed = fmean(run["kl"] for run in runs), sum(run["kl"] < COLLAPSED for run in runs)
    swap = fmean(swaps := [run.get("swap_loss", 0) for run in runs])
    if min(swaps) < COLLAPSED <= max(swaps):
        states = (
            f"in {folder.name} it {_state(run)} (KL {run['kl']:.2f} nats, and another sentence's z "
            f"changes the validation loss by {own:+z.2f})"
            for folder, run, own in zip(system.folders, runs, swaps, strict=True)
        )
        used = sum(own >= COLLAPSED for own in swaps)
        return f"{system.name}: only in {used} of {len(runs)} seeds: {'; '.join(states)}."
    if swap >= COLLAPSED:
        return (
            f"{system.name}: yes. z is alive (KL {kl:.2f} nats), and another sentence's z raises "
            f"the validation loss by {swap:.2f} nats a sentence."
        )
    if collapsed:
        where = f" in {collapsed} of {len(runs)} seeds" if len(runs) > 1 else ""
        return (
            f"{system.name}: no. z has collapsed{where} (mean KL {kl:.2f} nats), and then carries "
            "nothing. Raise kl_free_bits."
        )
    if all(run.get("active_units") == 0 for run in runs):
        return (
            f"{system.name}: no. Despite a KL of {kl:.2f} nats, z is the same for every sentence. "
            "Set latent.activation to tanh."
        )
    return (
        f"{system.name}: hardly. z is alive (KL {kl:.2f} nats), but another sentence's z changes "
        f"the validation loss by {swap:+z.2f} nats a sentence."
    )


def _state(run: dict[str, float]) -> str:
    if run.get("swap_loss", 0) >= COLLAPSED:
        return "is read"
    return "has collapsed" if run["kl"] < COLLAPSED else "is hardly read"


def _image(
    splits: list[SplitSummary], systems: list[Entrant], training: list[bool]
) -> Iterator[str]:
    seeing = [s for s in systems if s.figures and (_reads(s) or _looks(s))]
    split = next((split for split in splits if split.facts.photographed), splits[0])
    facts, results = split.facts, split.details.results[split.split]
    controls = [system for system in seeing if _is_control(system, split)]
    for system in systems:
        if system not in controls and (_looks(system) or system.kind == "outside"):
            yield _senses(system.name, split.details)
    if not seeing:
        yield "The experiment cannot tell: none of its own systems reads images."
        return
    trained = f"{fmean(training):.0%} of the training pairs have an image, and "
    yield (
        f"{trained * any(map(_reads, seeing))}{facts.photographed} of the {facts.sentences} "
        f"sentences of {split.split} have a photo."
        + " The figures below are on those sentences."
        * bool(split.image_view)
    )
    fair = not any(s.name == split.params.evaluate.baseline and _looks(s) for s in systems)
    for system in (system for system in seeing if system.name in results):
        ending = "" if system.kind == "describer" else split.image_view
        names = (*TELLING.get(split.params.corpus.mask, ()), facts.main)
        scores = (f"{name}{ending}" for name in names)
        if score := next((s for s in scores if s in results[system.name].scores), None):
            where = f" on {split.split}" * bool(split.details.contrasts)
            effect = _effect(system, split, score, system in controls, fair)
            yield f"{system.name}{where}: {' '.join(effect)}"
    if not controls and any(map(_reads, seeing)):
        yield "No control was trained on shuffled images (features.control: shuffle)."


def _reads(system: Entrant) -> bool:
    """In training."""
    return system.figures[0].system.reads_images


def _looks(system: Entrant) -> bool:
    """When it translates."""
    return any(own.photos is not None for each in system.figures for own in each.splits.values())


def _senses(system: str, details: Details) -> str:
    """On CoMMuTE and DejaVu, more than 50 can only come from the photo."""
    found = [
        (title, verb, [result.scores[name + ending] for ending in ("", "_low", "_high")])
        for title, scored in details.contrasts.items()
        if (result := scored.results.get(system))
        for name, verb in CONTRAST_LABELS.items()
        if f"{name}_low" in result.scores
    ]
    said = [
        f"On {title} it {verb} the photo's sense {value:.1f}% of the time (95% interval {low:.1f} "
        f"to {high:.1f})."
        for title, verb, (value, low, high) in found
    ]
    sure = {verb for _, verb, (_, low, _) in found if low > 50}
    verdict = "yes" if "writes" in sure else "yes, by its scores" if sure else "not shown"
    return f"{system}: {verdict}. {' '.join(said)} Ignoring it gives 50 at most." if said else ""


def _is_control(system: Entrant, split: SplitSummary) -> bool:
    shuffled = system.figures[0].system.control or split.params.features.control != "none"
    return shuffled and _reads(system)


def _effect(
    system: Entrant, split: SplitSummary, score: str, control: bool, fair: bool
) -> Iterator[str]:
    """`fair` says that the baseline sees no photo."""
    result, baseline = (
        split.details.results[split.split][system.name],
        split.params.evaluate.baseline,
    )
    wrong = result.conditions.get("wrong_image", Condition({}, {}, {}))
    gain, loss, left = (t.get(score) for t in (result.tests, wrong.tests, wrong.baseline_tests))
    gain = gain if fair and system.kind != "describer" else None  # which is no translator

    def shows(test: Comparison | None, direction: int) -> bool:
        return bool(test and test.significant and direction * sign(score) * test.difference > 0)

    if control:
        yield "a control, trained without the true images. What it gains is not from them."
    elif shows(gain, 1) and shows(loss, -1):
        yield "yes, in part." if shows(left, 1) else "yes."
    elif shows(gain, 1):
        yield "it gains, but the experiment does not show that the image is the cause."
    elif shows(loss, -1):
        yield "it uses the image" + (", but is not shown to gain from it." if gain else ".")
    else:
        yield "no." if shows(gain, -1) else "the experiment cannot tell."
    if gain:
        missed = "" if gain.significant else f"; under {gain.detectable:.1f} could be missed"
        yield f"Against {baseline}: {_figures(gain, score)}{missed}."
    elif system.kind != "describer":
        yield "There is no baseline without the image."
    if loss:
        against = f", which leaves {_figures(left)} against {baseline}" if gain and left else ""
        yield f"With the wrong image: {_figures(loss, '' if gain else score)}{against}."


def _figures(test: Comparison, score: str = "") -> str:
    p, unit = p_value(test.p_value), score and f" in {label(score)}"
    return (
        f"{test.difference:+z.1f}{unit} (95% interval {test.low:+.1f} to "
        f"{test.high:+.1f}, p {p if p.startswith('<') else f'= {p}'})"
    )


def _listed(names: list[str], joiner: str = "and") -> str:
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}" if len(names) > 1 else names[0]
