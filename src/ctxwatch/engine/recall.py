"""The past, out of the books. Each ledger is summed once, and again only if it or the terms change."""

from collections.abc import Callable

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.selection import Selection
from ctxwatch.economics.terms import Terms
from ctxwatch.engine.books import Books
from ctxwatch.engine.sync import sync
from ctxwatch.engine.terms import terms_alone, terms_of
from ctxwatch.ledger.card import Card
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.projects import project_names
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.past.summary import Summary, summarise
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Progress
from ctxwatch.tuning.levers import replay_levers

_LEDGERS_AT_ONCE = 200
_Saved = tuple[list[list[int]], Summary]  # with the version of the books that it was made from


class Recall:
    """`sync` once, then ask for as many selections as you like."""

    def __init__(self, books: Books, settings: Settings) -> None:
        self.books = books
        self._settings = settings

    def sync(self, progress: Callable[[Progress], None] = lambda _: None, parallel: bool = True) -> None:
        sync(self.books, self._summarise_alone, progress, parallel)

    def past(
        self,
        selection: Selection,
        named_files_whole: bool = False,
        keep: Callable[[Summary], Summary] = lambda summary: summary,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Past:
        """`keep` may drop what the caller has no use for, so that a year fits in memory."""
        books, settings = self.books, self._settings
        named = {root for root in books.in_scope() if named_files_whole and books.is_named(root)}
        families = {
            root: books.families[root]
            for root in books.in_scope()
            if not books.shelf.is_forgotten(books.headings[root])
            and (selection.sessions is None or root in selection.sessions)
            and (
                root in named
                or any(books.headings[key].last_at >= selection.since for key in books.families[root])
            )
        }
        choices = {
            key: replace(selection, since=0.0) if root in named else selection
            for root, keys in families.items()
            for key in keys
        }
        summaries, as_used, ledgers = dict[str, Summary](), dict[str, Summary](), list(choices)
        for start in range(0, len(ledgers), _LEDGERS_AT_ONCE):
            progress(start / len(ledgers))
            some = {key: choices[key] for key in ledgers[start : start + _LEDGERS_AT_ONCE]}
            summaries |= {key: keep(one) for key, one in self._summaries(some, settings.as_model).items()}
            if settings.as_model:
                as_used |= {key: keep(one) for key, one in self._summaries(some, None).items()}
            books.store.cache.flush()
        as_used = as_used or summaries
        projects = project_names(books.headings[root] for root in books.in_scope())
        sessions = [
            PastSession(
                AGENTS[books.headings[root].agent].dialect,
                [books.headings[key] for key in keys],
                [summaries[key] for key in keys],
                [as_used[key] for key in keys],
                has_transcript=root in books.paths,
                project=projects[books.headings[root].root],
            )
            for root, keys in families.items()
        ]
        whole = not selection.since or (named_files_whole and not books.catalog.folders)
        return Past(
            sessions,
            at=settings.at or books.shelf.now,
            since=None if whole else selection.since,
            priced_as=settings.as_model,
            searched=books.catalog.searched,
            problems=books.shelf.problems,
        )

    def _summaries(self, choices: dict[str, Selection], as_model: str | None) -> dict[str, Summary]:
        books = self.books
        terms = {key: replace(terms_of(key, books, self._settings), as_model=as_model) for key in choices}
        names = {key: self._name(key, terms[key]) for key in choices}
        saved = books.store.cache.load_many(names.values(), tuple[list[list[int]], Summary])
        found = {}
        for key, selection in choices.items():
            version, whole = saved.get(names[key], (None, None))
            if whole is None or version != books.version(key) or self._is_cut_short(key):
                whole = self._summarise(key, terms[key], None)
                if not self._is_cut_short(key) and not books.store.history.problem:
                    books.store.cache.save(names[key], (books.version(key), whole))
            found[key] = _narrowed(whole, selection) or self._summarise(key, terms[key], selection)
        return found

    def _is_cut_short(self, key: str) -> bool:
        return self.books.headings[key].last_at > self.books.shelf.until

    def _summarise(self, key: str, terms: Terms, selection: Selection | None) -> Summary:
        ledger = self.books.ledger(key)
        return summarise(ledger, self.books.copies(key, ledger), terms, selection, replay_levers)

    def _summarise_alone(self, ledger: Ledger, card: Card) -> tuple[str, _Saved]:
        """Nearly every ledger has one source and no rival. For the others, the version will not match."""
        terms = terms_alone(ledger.heading, card.models, card.window, self._settings)
        return self._name(ledger.heading.key, terms), (
            [[card.version]],
            summarise(ledger, (), terms, None, replay_levers),
        )

    def _name(self, key: str, terms: Terms) -> str:
        return f"summary {key} {terms.fingerprint}"


def _narrowed(whole: Summary, selection: Selection) -> Summary | None:
    """None if the selection cuts the ledger in two, so that it has to be summed again."""
    named = [selection.takes_names(one.branch, one.model) for one in whole.slices]
    if not any(named) or whole.last_call_at < selection.since or selection.until < whole.first_call_at:
        return Summary(firings=whole.firings, compaction_calls=whole.compaction_calls)
    is_within = selection.since <= whole.first_call_at and whole.last_call_at <= selection.until
    return whole if is_within and all(named) else None
