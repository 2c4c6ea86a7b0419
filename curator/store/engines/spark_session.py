"""Starting Spark, and saying what went wrong with it."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from curator.errors import CuratorError, InputError
from curator.store.engines import visits

LOOPBACK = "127.0.0.1"
_SETTINGS = {
    "spark.app.name": "Curator",
    "spark.log.level": "OFF",  # A failure reaches us as an exception.
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # or it refuses the times that pandas writes
}
_LOCAL_SETTINGS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.driver.memory": "2g",
}
_CAUSE = re.compile(r"^[\s:]*(?:Caused by: )?[\w.$]*(?:Exception|Error): (.+)$", re.MULTILINE)


def is_spark_frame(data: object) -> bool:
    return type(data).__module__.startswith("pyspark.") and hasattr(data, "sparkSession")


def started(master: str | None, session: Any = None) -> Any:
    """The session given, or else the program's own, or else a new one."""
    if find_spec("pyspark") is None:
        raise InputError("--engine spark needs PySpark.", 'Install it: pip install "kcore-curator[spark]"')
    from pyspark import cloudpickle
    from pyspark.sql import SparkSession

    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # None of it is used.
    cloudpickle.register_pickle_by_value(visits)  # so that the workers need no Curator
    session = session or SparkSession.getActiveSession()
    if session is None:
        _check_java()
        settings = _SETTINGS | {"spark.master": master or "local[*]"}
        if settings["spark.master"].startswith("local"):
            settings |= _LOCAL_SETTINGS
            os.environ["SPARK_LOCAL_IP"] = LOOPBACK
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        with explained():
            session = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    if type(session).__module__.startswith("pyspark.sql.connect"):
        raise InputError("This session uses Spark Connect.", "Use a classic session, with a SparkContext.")
    if master not in (None, session.sparkContext.master):
        raise InputError(
            f"This program's Spark runs on {session.sparkContext.master}, and --master is {master}.",
            "Leave it out, or stop that session first.",
        )
    return session


@contextmanager
def explained() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as error:
        if "JAVA_GATEWAY_EXITED" in str(error):
            raise CuratorError(
                "Spark did not start.", "Check --master, and that `java -version` gives 17 or later."
            ) from error
        cause = (_CAUSE.findall(str(error)) or str(error).strip().splitlines() or [""])[-1]
        raise CuratorError(
            f"Spark failed: {cause[:300]}",
            "Check --master, that the workers can read the files, and that they have NumPy and PyArrow.",
        ) from error


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=Path(home, "bin") if home else None):
        raise InputError(
            f"--engine spark needs Java, and there is none in {'JAVA_HOME' if home else 'the PATH'}.",
            "Install Java 17 or later, as with `apt install default-jre-headless` or from adoptium.net. "
            "Or give --memory MB in place of --engine: that needs no Java.",
        )
