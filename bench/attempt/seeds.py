"""An open job's data on the operator's server: made, read back and torn down."""

import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pydantic import JsonValue

from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.files import write_whole
from bench.archive.repository import Repository
from bench.archive.state_files import state_path, where
from bench.attempt.state_client import PendingTeardown, ServerFailure, StateClient, answered, key_digest
from bench.evidence.journal import try_lock
from bench.evidence.redactor import stored_size
from bench.gateway.auth.base import SECRET
from bench.gateway.outlet import OVER_THE_LIMIT
from bench.model.account import Account
from bench.model.exchange import Reply
from bench.model.job_log import ReadBack
from bench.model.parsing import dump_record
from bench.model.state_file import SeedRequest, Values, as_text
from bench.model.text import counted
from bench.wire.state import can_fill, is_true, kept, request_body, request_path

MAX_READ_BACK_BYTES = 1_200_000


class Seed:
    """One set of a job's data. Its name is new, so that attempts side by side never meet."""

    def __init__(
        self,
        repository: Repository,
        protocol: ProtocolEntry,
        provider: ProviderEntry,
        operator: Account,
        server: str,
        stop: threading.Event,
    ) -> None:
        self.name = f"s{secrets.token_hex(6)}"
        self.sent: set[str] = set()
        """The addresses and the like that its requests held. They are made up, so they are not private."""
        self._repository, self._provider = repository, provider
        self._operator, self._server = operator, server
        self._state = protocol.spec.state_for(provider.spec.name)
        self._file = state_path(protocol.path, provider.spec.name)
        self._client = StateClient(provider.spec, operator, server, stop)
        # Long, and with each kind of character that a server may ask of a password.
        self._values: dict[str, JsonValue] = {"seed": self.name, "secret": f"{secrets.token_hex(16)}-Aa1"}
        self._shown: dict[str, JsonValue] = {"seed": self.name}
        self._pending = repository.private("seeds") / f"{self.name}.json"
        self.teardown_failure: ServerFailure | None = None

    @contextmanager
    def planted(self) -> Iterator["Seed"]:
        """Raises ServerFailure. A teardown that fails is left to `tear_down_leftovers`."""
        with try_lock(self._repository, self.name):
            try:
                self._note_teardown()
                for index, request in enumerate(self._state.setup):
                    for number in range(request.repeat):
                        self._set_up(index, request, self._values | {"n": str(number + 1)})
                self._check_agents_key()
                yield self
            finally:
                try:
                    client = StateClient(self._provider.spec, self._operator, self._server)
                    client.tear_down(self._state.teardown, self._values)
                except ServerFailure as failure:
                    self.teardown_failure = failure
                if not (self.teardown_failure and self._client.may_have_written):
                    self._pending.unlink(missing_ok=True)

    @property
    def account(self) -> Account:
        """The agent's: the operator's, with what the seed kept in its place."""
        values = self._shown | self._credentials
        given = {name: as_text(values.get(name, "")) for name in self._state.variables}
        key = given.pop(self._provider.spec.credential.variable, self._operator.key)
        return replace(self._operator, key=key, values={**self._operator.values, **given})

    @property
    def values(self) -> dict[str, JsonValue]:
        """For the bundle: those that the agent is given, or that the judge needs."""
        needed = [name for each in self._state.expect for name in each.placeholders("holds", "keep")]
        names = ["seed", *self._state.variables, *sorted(needed)]
        return {name: self._shown[name] for name in names if name in self._shown.keys() - self._credentials}

    def read_back(self) -> tuple[ReadBack, ...]:
        """A state too large to publish meets no expectation, unless all of them hold of it."""
        values, reads, room, all_hold = dict(self._values), [], MAX_READ_BACK_BYTES, True
        for index, expected in enumerate(self._state.expect):
            if not can_fill(expected, values):
                reads.append(ReadBack(path=expected.path, reply=None))
                all_hold = False
                continue
            path = self._hidden(request_path(expected, values))
            try:
                raw = self._client.send(expected, values)
            except ServerFailure as failure:
                if OVER_THE_LIMIT not in failure.public:
                    raise
                reads.append(ReadBack(path=path, reply=None, too_large=True))
                all_hold = False
                continue
            reply = self._public(raw)
            holds = is_true(expected.holds, reply, values)
            if not holds and (reply.status in (401, 403, 429) or reply.status >= 500):
                raise self._failure(
                    "expect", index, f"the read-back failed: {answered(expected, reply)}", reply
                )
            # Other headers may name the account.
            named = " ".join(["content-type", expected.holds, *expected.keep.values()])
            headers = {name: value for name, value in reply.headers.items() if name in named}
            if (size := stored_size(reply.body)) > room:
                reads.append(ReadBack(path=path, reply=None, too_large=True))
            else:
                reads.append(ReadBack(path=path, reply=reply.model_copy(update={"headers": headers})))
                room -= size
            values, all_hold = values | kept(expected, raw, values), all_hold and holds
        for index in (index for index, read in enumerate(reads) if read.too_large and all_hold):
            limit = f"{MAX_READ_BACK_BYTES:,} bytes"
            raise self._failure("expect", index, f"the replies are over {limit} in all. Ask for less.")
        return tuple(reads)

    def _set_up(self, index: int, request: SeedRequest, values: Values) -> None:
        if not can_fill(request, values):
            raise self._failure(
                "setup", index, "a value for its path is empty, or has an empty part or `..`."
            )
        reply = self._client.send(request, values)
        public = self._public(reply)
        if request.until and not is_true(request.until, reply, values):
            waited = counted(request.seconds, "second")
            words = f"`until` did not hold within {waited}: {answered(request, reply)}"
            raise self._failure("setup", index, words, public)
        if not request.until and reply.status >= 300:
            is_refused = reply.status in (401, 403) and not request.basic
            advice = f" Check the key in {self._provider.spec.credential.variable}." * is_refused
            raise self._failure(
                "setup", index, f"the seed failed: {answered(request, reply)}{advice}", public
            )
        sent = self._hidden(request_body(request, values))
        self.sent.update(word for word in re.split(r'[\s"]+', sent) if re.search("[@.+]", word))
        found = kept(request, reply, values)
        self._values |= found
        self._shown |= kept(request, self._public(reply), values)
        if found:
            self._note_teardown()
        for name in request.keep.keys() - found.keys():
            words = f"`keep` finds nothing for {name}: {answered(request, reply)}"
            raise self._failure("setup", index, words, self._public(reply))

    def _check_agents_key(self) -> None:
        """A key that no request of the seed used might not work, which would look like the agent's slip."""
        provider = self._provider.spec
        reads = [
            each.model_copy(update={"until": None, "headers": {}, "basic": None})
            for each in self._state.expect
            if each.method == "GET" and can_fill(each, self._values)
        ]
        if not reads or (self._state.setup and not self._state.restricts(provider)):
            return
        client = StateClient(provider, self.account, self._server)
        if all(client.send(each, self._values).status == 401 for each in reads):
            words = (
                f"the server answers 401 to the agent's {provider.credential.variable} on every path here. "
                "Check that key, or expect something that the agent may read too."
            )
            raise ServerFailure(f"{where(self._file, ('expect',))}: {words}")

    def _note_teardown(self) -> None:
        needed = {name for request in self._state.teardown for name in request.placeholders()}
        teardown = PendingTeardown(
            server=self._server,
            provider=self._provider.ref,
            key_sha256=key_digest(self.name, self._operator.key),
            requests=self._state.teardown,
            values={name: value for name, value in self._values.items() if name in needed},
        )
        write_whole(self._pending, dump_record(teardown))

    @property
    def _credentials(self) -> dict[str, JsonValue]:
        credential = self._provider.spec.credential
        names = credential.variable, *credential.user_variables
        return {name: self._values[name] for name in names if name in self._values}

    def _public(self, reply: Reply) -> Reply:
        reply = self._client.api.public(reply)
        headers = {name: self._hidden(value) for name, value in reply.headers.items()}
        return Reply(status=reply.status, headers=headers, body=self._hidden(reply.body))

    def _hidden(self, text: str) -> str:
        credential = self._provider.spec.credential
        for name in ("secret", credential.variable, credential.second and credential.second.variable):
            if name and self._values.get(name):
                text = text.replace(as_text(self._values[name]), SECRET)
        return text

    def _failure(self, part: str, index: int, words: str, reply: Reply | None = None) -> ServerFailure:
        return ServerFailure(f"{where(self._file, (part, index))}: {words}", reply)
