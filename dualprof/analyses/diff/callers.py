"""Pairs the callers of shared constructs."""

from collections.abc import Sequence

from dualprof.analyses.constructs import Construct, repeated_by, split_by_callers
from dualprof.analyses.diff.pairing import Partners, growth_ns, lead_of, pair_callers

_MOSTLY = 2 / 3


def by_callers(groups: Sequence[Partners]) -> list[Partners]:
    """As `as_written` does, but only after pairing, since a construct may be generic in one run alone."""
    kept, parts = list[Partners](), list[Partners]()
    for partners in groups:
        present = list(filter(None, partners))
        if all(len(group.members) == 1 and group.lead.callers for group in present) and any(
            group.lead.is_generic for group in present
        ):
            parts += pair_callers(*(split_by_callers(group.lead) if group else [] for group in partners))
        else:
            kept.append(partners)
    repeats = repeated_by(group.lead for partners in parts for group in partners if group)
    return [partners for partners in kept if not repeats(lead_of(partners))] + parts


def main_caller(old: Construct, new: Construct) -> Construct | None:
    """The one that explains most of a change of time, if there are several."""
    extra_ns = (new.total_ns or 0) - (old.total_ns or 0)
    pairs = pair_callers(split_by_callers(old), split_by_callers(new)) if old.callers and new.callers else []
    most = max(pairs, key=lambda partners: growth_ns(partners) * extra_ns, default=None)
    return lead_of(most) if most and extra_ns and growth_ns(most) / extra_ns >= _MOSTLY else None
