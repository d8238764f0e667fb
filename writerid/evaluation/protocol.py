"""Which trials an evaluation runs, against which galleries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from writerid.evaluation.corpus import Corpus, Item, by_writer
from writerid.evaluation.galleries import Cast, casts, scratch_gallery
from writerid.evaluation.report import Options, Problem
from writerid.evaluation.trials import Examiner, Trial
from writerid.evaluation.watching import Watches, watch
from writerid.gallery.rebuild import Progress

FALSE_CLAIM_TRIALS = 2_000  # aimed for in all, as far as `MOST_CLAIMS_A_PROBE` allows
MOST_CLAIMS_A_PROBE = 3

Stages = Callable[[str], Progress]  # begins a named stage of the work


@dataclass
class Trials:
    ranked: list[Trial] = field(default_factory=list)  # enrolled writers' probes, with everybody enrolled
    by_ink: dict[float, list[Trial]] = field(default_factory=dict)  # the same, cut short
    open_galleries: list[int] = field(default_factory=list)
    members: list[Trial] = field(default_factory=list)  # probes in those galleries
    strangers: list[Trial] = field(default_factory=list)
    true_claims: list[Trial] = field(default_factory=list)
    false_claims: list[Trial] = field(default_factory=list)
    forgeries: list[Trial] = field(default_factory=list)
    watches: Watches = field(default_factory=Watches)


class Protocol:
    """Runs one corpus. `enrolled` are the writers with enrol rows, whether or not the gallery takes them."""

    def __init__(
        self, corpus: Corpus, enrolled: Sequence[str], model: bytes | None, options: Options, stages: Stages
    ) -> None:
        self._corpus, self._enrolled, self._model, self._options, self._stages = (
            corpus,
            enrolled,
            model,
            options,
            stages,
        )
        self._probes = by_writer(corpus.probe)
        self._rng = np.random.default_rng(options.seed)
        self.trials = Trials()
        self.problems: list[Problem] = []

    def run(self, divisible: bool) -> None:
        """A model whose writers are fixed is not `divisible` into smaller galleries."""
        corpus, options = self._corpus, self._options
        everybody = Cast(self._enrolled, sorted(self._probes.keys() - set(self._enrolled)))
        groups = casts(everybody.members, everybody.strangers, options) if divisible else [everybody]
        with scratch_gallery(corpus, self._enrolled, self._model, options, self._stages("Enrolling")) as (
            full,
            refused,
        ):
            self.problems += refused
            examiner = Examiner(full, options, self.problems)
            if corpus.kind != "signature":
                self._rank(examiner)
            if len(groups) == 1:
                return self._examine(examiner, everybody, self._stages)
        for number, cast in enumerate(groups, 1):

            def stages(name: str, number: int = number) -> Progress:
                return self._stages(f"Gallery {number} of {len(groups)}: {name.lower()}")

            with scratch_gallery(corpus, cast.members, self._model, options, stages("Enrolling")) as (part, _):
                self._examine(Examiner(part, options, self.problems), cast, stages)

    def _of(self, writers: Sequence[str]) -> list[Item]:
        return [item for writer in writers for item in self._probes.get(writer, [])]

    def _rank(self, examiner: Examiner) -> None:
        probes, progress = self._of(self._enrolled), self._stages("Ranking")
        if self._corpus.kind == "ink" and probes:
            self.trials.by_ink = examiner.identify_by_ink(probes, progress)
            self.trials.ranked = self.trials.by_ink.pop(np.inf)
        else:
            self.trials.ranked = examiner.identify(probes, progress)

    def _examine(self, examiner: Examiner, cast: Cast, stages: Stages) -> None:
        """Impostors are strangers to the gallery, which is the harder case, unless there are none."""
        corpus, trials, own = self._corpus, self.trials, self._of(cast.members)
        if corpus.kind != "signature":
            whole = len(cast.members) == len(self._enrolled)
            trials.open_galleries += [len(cast.members)] if cast.strangers else []
            trials.members += trials.ranked if whole else examiner.identify(own, stages("Identifying"))
            trials.strangers += examiner.identify(self._of(cast.strangers), stages("Meeting strangers"))

        impostors = (
            cast.strangers if corpus.kind != "signature" and cast.strangers else [*cast.members, *cast.strangers]
        )
        members = set(cast.members)
        forged = [(item, item.writer) for item in corpus.forgery if item.writer in members]
        trials.true_claims += examiner.check([(item, item.writer) for item in own], stages("Checking true claims"))
        trials.false_claims += examiner.check(self._false_claims(impostors, cast), stages("Checking false claims"))
        trials.forgeries += examiner.check(forged, stages("Checking forgeries"))

        if corpus.kind == "ink":
            inks = [
                {writer: [item.ink for item in self._probes[writer]] for writer in writers if writer in self._probes}
                for writers in (cast.members, impostors)
            ]
            watch(examiner.recogniser, inks[0], inks[1], self._options, trials.watches, stages("Watching sessions"))

    def _false_claims(self, impostors: Sequence[str], cast: Cast) -> list[tuple[Item, str]]:
        each = int(np.clip(FALSE_CLAIM_TRIALS // len(self._corpus.probe), 1, MOST_CLAIMS_A_PROBE))
        claims = []
        for item in self._of(impostors):
            rows = self._rng.choice(len(cast.members), min(each + 1, len(cast.members)), replace=False)
            claims += [(item, cast.members[row]) for row in rows if cast.members[row] != item.writer][:each]
        return claims
