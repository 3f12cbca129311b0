"""Starts a Ray cluster of two nodes on loopback, runs kinevox on it, and kills one node part-way.

It must be run by `sealed`, with the settings in test_cluster.py, and takes kinevox's arguments.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from ray.cluster_utils import Cluster

NODE = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "num_gpus": 0, "resources": {"TPU": 0}}

assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
cluster = Cluster(True, head_node_args=NODE | {"include_dashboard": False, "no_monitor": True})
try:
    second = cluster.add_node(**NODE)
    raylet = second.all_processes["raylet"][0].process.pid
    # kinevox must keep its own process quiet, which is put to the test where nothing can leave.
    hushed = ("RAY_USAGE", "RAY_ENABLE_WINDOWS") if os.environ["IN_A_CELL"] else ()
    own = {name: value for name, value in os.environ.items() if not name.startswith(hushed)}
    command = [sys.executable, "-m", "kinevox", *sys.argv[1:], "--ray", cluster.address]
    with subprocess.Popen(command, env=own) as kinevox:
        visits = Path(os.environ["TRAP_VISITS"])
        while kinevox.poll() is None and len([*visits.glob(f"{raylet}-*")]) < 3:
            time.sleep(0.05)
        if kinevox.poll() is None:
            cluster.remove_node(second, allow_graceful=False)
            print("The second node was killed in its third take.", flush=True)
finally:
    cluster.shutdown()
sys.exit(kinevox.returncode)
