"""Training curves as TensorBoard events, when TensorBoard is installed."""

import time
from importlib.util import find_spec
from io import BytesIO


def event_files(curves: dict[str, list[float]], start: int) -> dict[str, bytes]:
    """A file of the updates after `start`, by its name; or none."""
    if not (curves and len(curves["reward"]) > start and find_spec("tensorboard")):
        return {}
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.record_writer import RecordWriter

    content, now = BytesIO(), time.time()
    writer = RecordWriter(content)
    writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
    for index in range(start, len(curves["reward"])):
        values = [Summary.Value(tag=name, simple_value=curve[index]) for name, curve in curves.items()]
        writer.write(Event(wall_time=now, step=index + 1, summary=Summary(value=values)).SerializeToString())
    return {f"events.out.tfevents.{start:09d}": content.getvalue()}
