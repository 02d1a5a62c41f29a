"""A one-node Slurm with its own configuration, key, socket and ports, which knows of no other."""

import contextlib
import os
import pwd
import socket
import subprocess
import time
from pathlib import Path

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES State=UP
"""


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


def stop(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def release(tree):
    """Such as 22, for 22.05."""
    return int(min(tree.glob("slurmd_*.deb")).name.removeprefix("slurmd_").split(".")[0])


def two_free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@contextlib.contextmanager
def running(tree: Path, folder: Path, environment):
    """Starts the Slurm that is unpacked in `tree`, and yields `environment` as its commands need it."""
    (plugins,) = tree.glob("usr/lib/*/slurm-wlm")
    folder.mkdir(0o700)
    (folder / "spool").mkdir()
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    if release(tree) > 23:  # Before, having no such file is what turns them off.
        (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
    controller_port, node_port = two_free_ports()
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(
            folder=folder,
            plugins=plugins,
            user=pwd.getpwuid(os.getuid()).pw_name,
            controller_port=controller_port,
            node_port=node_port,
        )
    )
    environment = environment | {
        "SLURM_CONF": str(folder / "slurm.conf"),
        "PATH": f"{tree}/usr/bin:{tree}/usr/sbin:{environment['PATH']}",
        "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}:{environment.get('LD_LIBRARY_PATH', plugins)}",
        # Slurm can listen only on every address, or on that of the host's name. This makes it loopback.
        "LD_PRELOAD": str(plugins.parent / "libnss_wrapper.so"),
        "NSS_WRAPPER_HOSTNAME": "localhost",
    }

    def daemon(name):
        return min(tree.glob(f"usr/sbin/{name}*"))  # Some releases of Debian add "-wlm".

    def ask(*command):
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip()

    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        daemons = []

        def start(*command):
            daemons.append(subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log))
            stack.callback(stop, daemons[-1])

        def await_daemons(condition, what):
            wait_until(lambda: any(each.poll() is not None for each in daemons) or condition(), what)
            assert all(each.poll() is None for each in daemons), "a daemon has ended"

        def cancel_jobs():
            ask("scancel", "--partition=all")
            wait_until(lambda: not ask("squeue", "--noheader"), "no job is left")

        try:
            # --force, since the folder is closed to other users, whom munged expects to serve.
            files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
            start(daemon("munged"), "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
            await_daemons((folder / "munge.socket").exists, "munged listens")
            start(daemon("slurmctld"), "-D")
            start(daemon("slurmd"), "-D", "-N", "localhost", "-d", daemon("slurmstepd"))
            await_daemons(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", "the node is idle")
            stack.callback(cancel_jobs)
            yield environment
        except BaseException:
            print((folder / "log").read_text())
            raise
