"""Live progress. A consumer watches a database row, so it needs no channel layer and no Redis."""

import asyncio
from dataclasses import asdict, dataclass
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.core.exceptions import PermissionDenied
from django.http import Http404

POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Progress:
    message: str
    done: int
    total: int
    rows: int  # So far, for the rate.
    waiting: bool = False
    finished: bool = False

    @property
    def percent(self) -> float:
        return 100 * self.done / self.total if self.total else 0


class ProgressConsumer(AsyncJsonWebsocketConsumer):
    """Sends the current progress on connecting, then each change until the work has finished."""

    watcher: asyncio.Task[None] | None = None

    def read(self, **route: Any) -> Progress:
        """Raise Http404 or PermissionDenied if this user may not see it. Asked anew on every poll."""
        raise Http404

    async def connect(self) -> None:
        progress = await self._current()
        if progress is None:
            await self.close()
        else:
            await self.accept()
            self.watcher = asyncio.create_task(self._watch(progress))

    async def disconnect(self, code: int) -> None:
        if self.watcher:
            self.watcher.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Browsers only listen."""

    async def _watch(self, progress: Progress | None) -> None:
        sent = None
        try:
            while progress and not progress.finished:
                if progress != sent:
                    await self.send_json(asdict(progress))
                    sent = progress
                await asyncio.sleep(POLL_SECONDS)
                progress = await self._current()
            # Deleted counts as finished too: the page reloads and says what became of it.
            await self.send_json(asdict(progress) if progress else {"finished": True})
        except Exception:
            await self.close(code=1011)  # The browser connects again.
            raise
        await self.close()

    async def _current(self) -> Progress | None:
        try:
            progress: Progress = await database_sync_to_async(self.read)(**self.scope["url_route"]["kwargs"])
        except Http404, PermissionDenied:
            return None
        return progress
