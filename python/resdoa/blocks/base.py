# SPDX-License-Identifier: GPL-3.0-or-later
"""What every block here shares: it stays alive while connected, and no error in it hangs the flowgraph."""

import logging
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt
from gnuradio import gr

from ..errors import ResdoaError
from ..streams.tags import TAG_KEYS, StreamTags
from .messages import COMMAND, Pmt, decode, entries_of, settings_of
from .workarounds import (
    free_with,
    hide_docstring_from_companion,
    name_handler,
    note_connection,
    port_buffers,
    process_settings,
)

if TYPE_CHECKING:
    from ..locating.positions import PositionSource, PositionSpec

WORK_DONE = -1
# Every call into Python costs tens of microseconds, so sample streams are asked for in pieces of this many items.
CALL_ITEMS = 262144
MAX_COMPLAINTS = 10

log = logging.getLogger(__name__)


class Running:
    """The context in which ``service`` has been started and not yet stopped. It can be entered again."""

    def __init__(self, service: Any) -> None:
        self._service = service

    def __enter__(self) -> None:
        self._service.start()

    def __exit__(self, *_: object) -> None:
        self._service.stop()


class Block(gr.basic_block):
    """A block whose stream work is :meth:`process`.

    Attributes:
        failure: The error that stopped the block, if any. It is also logged, unless ``quiet`` is set.
        while_running: Contexts that :meth:`start` enters and :meth:`stop` leaves. A subclass's own calls both.
    """

    quiet = False

    def __init_subclass__(cls) -> None:
        hide_docstring_from_companion(cls)

    def __init__(self, in_sig: Any = None, out_sig: Any = None) -> None:
        super().__init__(type(self).__name__, in_sig, out_sig)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.failure: Exception | None = None
        self._complaints = 0
        self.while_running: list[AbstractContextManager[Any]] = [process_settings]
        self._entered, self._started = ExitStack(), True

    def start(self) -> bool:
        self._started = True
        try:
            for context in self.while_running:
                self._entered.enter_context(context)
        except Exception as error:
            self.fail(error)
            self._started = False
        return True

    def stop(self) -> bool:
        self._entered.close()
        return True

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        """Consume what it can, and return how many items it wrote."""
        raise NotImplementedError

    def handle_general_work(self, room: int, counts: list[int], inputs: list[Any], outputs: list[Any]) -> int:
        """An exception that left here would hang the flowgraph."""
        if not self._started:
            return WORK_DONE
        try:
            return self.process(
                port_buffers(self.in_sig(), inputs, counts),
                port_buffers(self.out_sig(), outputs, [room] * len(outputs)),
            )
        except Exception as error:
            self.fail(error)
            return WORK_DONE

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs  # batching never waits for more input

    def to_basic_block(self) -> Any:
        note_connection(self)
        return super().to_basic_block()

    def fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        if not self.quiet:
            log.error(
                "%s stopped: %s", type(self).__name__, error, exc_info=not isinstance(error, ResdoaError | OSError)
            )

    def complain(self, text: str) -> None:
        """Log a fault that the block survives, but not without end."""
        self._complaints += 1
        if self._complaints <= MAX_COMPLAINTS:
            log.warning("%s: %s", type(self).__name__, text)

    def listen(self, port: Pmt, handler: Callable[[Pmt], None]) -> None:
        """Add a message input."""
        self.message_port_register_in(port)
        self.handle(port, handler)

    def handle(self, port: Pmt, handler: Callable[[Pmt], None]) -> None:
        """Give ``port``'s messages to ``handler``. One that it cannot use is logged and dropped."""

        def guarded(message: Pmt) -> None:
            try:
                handler(message)
            except Exception as error:
                self.complain(f"dropped a message on {port}: {error}")

        name_handler(self, f"_handle_{port}", guarded)
        self.set_msg_handler(port, guarded)

    def drain(self, port: Pmt) -> None:
        """Handle the messages still queued on ``port``, which the scheduler leaves behind when a flowgraph ends."""
        while self.nmsgs(port):
            getattr(self, f"_handle_{port}")(self.delete_head_nowait(port))

    def accept_commands(self, setters: dict[str, Callable[[Any], None]]) -> None:
        """Add the ``command`` input. Other keys are for other blocks, so that one message can drive several."""

        def apply(message: Pmt) -> None:
            for key, value in settings_of(message).items():
                if key in self.setters:
                    self.setters[key](value)

        self.setters = setters
        self.listen(COMMAND, apply)

    def ask_for_long_calls(self) -> None:
        """The scheduler sizes input buffers by this rate. Unlike an output multiple, it holds no sample back."""
        self.set_relative_rate(1, CALL_ITEMS * 8 // max(self.input_signature().min_streams(), 8))
        if not self.output_signature().max_streams():
            self.while_running.append(_CalledForAnyItems(self))

    def tags_ahead(self, count: int) -> dict[int, StreamTags]:
        """The tags on the next ``count`` items of input 0, by index, in order."""
        found: dict[int, dict[str, Any]] = {}
        first = self.nitems_read(0)
        for tag in self.get_tags_in_window(0, 0, count):
            if (key := str(tag.key)) in TAG_KEYS:
                try:
                    found.setdefault(tag.offset - first, {})[key] = decode(key, tag.value)
                except (ValueError, TypeError, RuntimeError):
                    self.complain(f"ignored the malformed tag {key} = {tag.value}")
        return {index: StreamTags(**found[index]) for index in sorted(found)}

    def tag_outputs(self, ports: int, index: int, tags: StreamTags) -> None:
        """Put ``tags`` on item ``index`` of this call's output, on every port."""
        for key, value in entries_of(tags):
            for port in range(ports):
                self.add_item_tag(port, self.nitems_written(0) + index, key, value)

    def has_subscribers(self, port: Pmt) -> bool:
        return not pmt.is_null(self.message_subscribers(port))


class HierarchicalBlock(gr.hier_block2):
    """A block made of others."""

    def __init_subclass__(cls) -> None:
        hide_docstring_from_companion(cls)

    def __init__(self, name: str, input_signature: Any, output_signature: Any) -> None:
        super().__init__(name, input_signature, output_signature)
        free_with(self)

    def to_basic_block(self) -> Any:
        note_connection(self)
        return self._impl.to_basic_block()


def streams(count: int) -> Any:
    """The signature of ``count`` complex streams."""
    return gr.io_signature(count, count, gr.sizeof_gr_complex)


class _CalledForAnyItems:
    """A block with no output is never called for fewer items than its rate implies, so a stream's end would hang.

    Once the flowgraph starts, the buffers have their sizes and the rate can go, until the next start needs it.
    """

    def __init__(self, block: Block) -> None:
        self._block = weakref.proxy(block)

    def __enter__(self) -> None:
        self._decimation = self._block.relative_rate_d()
        self._block.set_relative_rate(1, 1)

    def __exit__(self, *_: object) -> None:
        self._block.set_relative_rate(1, self._decimation)


def optional_positions(spec: "PositionSpec | None") -> "PositionSource | None":
    """The source that a block's ``position`` names, unless that is None or Companion's empty field."""
    if spec is None or (isinstance(spec, str) and not spec.strip()):
        return None
    from ..locating.positions import open_positions  # it takes a while to load

    return open_positions(spec)
