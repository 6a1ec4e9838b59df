"""A local Spark that serves Spark Connect on the loopback address: spark_server.py FOLDER

It writes its address to FOLDER/address when it is ready, and runs until it is stopped.
"""

import signal
import socket
import sys
from pathlib import Path

from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"


def serve(folder, cores=2, memory="2g"):
    """The session, and the address by which others reach it."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.memory": memory,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
        "spark.local.dir": f"{folder}/local",
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.sql.session.timeZone": "UTC",
    }
    session = SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate()
    return session, f"sc://{LOOPBACK}:{port}"


if __name__ == "__main__":
    Path(sys.argv[1], "address").write_text(serve(sys.argv[1])[1])
    signal.pause()
