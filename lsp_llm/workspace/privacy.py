"""Where a document's text may go: to no model, to a local one, or to a remote one too."""

from pathlib import PurePath

from lsp_llm.config.settings import ContextSettings
from lsp_llm.files.paths import on_this_disk, path_of
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.gate import Gate, secrets_in
from lsp_llm.secrets.gitignore import IgnoredFiles
from lsp_llm.text.recent import RecentEdit
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.documents import OpenDocuments

_NAME_REACH = 200
"""How far before an edit the name of a credential may stand."""


class Privacy:
    """Answers from the files as they are on disk just now. Any thread may ask."""

    def __init__(
        self, exclusions: Exclusions, settings: ContextSettings, documents: OpenDocuments
    ) -> None:
        self.exclusions = exclusions
        self.ignored = IgnoredFiles(exclusions.roots.projects)
        self.gate = Gate(exclusions, documents.all, settings.unread)
        self._has_unread_settings = bool(settings.unread)

    def objection_to(self, snapshot: Snapshot) -> str | None:
        """Why no model may read a document, if none may."""
        return self.exclusions.objection(path_of(snapshot), snapshot.text)

    def is_excluded(self, snapshot: Snapshot) -> bool:
        return self.objection_to(snapshot) is not None

    def may_quote(self, snapshot: Snapshot, asker: Snapshot | None = None, *, remote: bool) -> bool:
        """Whether a request that is made in `asker` may hold a document's text unasked."""
        if self.is_excluded(snapshot):
            return False
        path = path_of(snapshot)
        if not remote or (asker and path_of(asker) == path):  # A notebook's cells are one file.
            return True
        return not (self.is_local(path) or self._quotes_excluded(snapshot))

    def is_local(self, path: PurePath) -> bool:
        """Whether Git ignores a file, or its exclusions are not known."""
        file = on_this_disk(path)
        return bool(file and (self.ignored.is_private(file) or self.exclusions.doubt(path)))

    def may_record(self, snapshot: Snapshot) -> bool:
        """Whether lines of a document may enter the history."""
        return not (
            self._has_unread_settings
            or self.is_excluded(snapshot)
            or self.exclusions.doubt(path_of(snapshot))
            or self._quotes_excluded(snapshot)
        )

    def touches_secret(self, document: Snapshot, edit: RecentEdit) -> bool:
        """Whether an edit has a credential on either side, or may be in an excluded file's hunk."""
        if self._quotes_excluded(document):
            return True
        lead = document.text[max(edit.span.start - _NAME_REACH, 0) : edit.span.start]
        sides = (
            secrets_in(lead + side, path_of(document).name) for side in (edit.before, edit.after)
        )
        return any(span.end > len(lead) for spans in sides for span in spans)

    def _quotes_excluded(self, snapshot: Snapshot) -> bool:
        """Whether it is a patch with hunks of an excluded file."""
        return bool(self.gate.document_secrets.excluded_lines(snapshot))
