# Usage: SCENE CLMUX TOOL. It prints what a caller sees of a program that the tool runs.
import os, pty, select, signal, subprocess, sys, time

scene, clmux, tool = sys.argv[1:]
PATIENCE = 30
EVERY = [number for number in range(1, signal.SIGRTMAX + 1) if number not in (32, 33)]
STOPS = [signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU]


def start(*words, **options):
    def reset():
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        for number in set(EVERY) - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        os.setpgrp()

    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
    return subprocess.Popen([clmux, tool, "--", *words], preexec_fn=reset, **pipes, **options)


def python(code, **options):
    return start(sys.executable, "-uc", "import os, signal, sys, time\n" + code, **options)


def line(stream):
    return stream.readline().decode().strip() if select.select([stream], [], [], PATIENCE)[0] else "nothing"


def soon(holds):
    end = time.time() + PATIENCE
    while not holds() and time.time() < end:
        time.sleep(0.005)
    return holds()


def state(process):
    try:
        return open(f"/proc/{process}/stat").read().rsplit(")")[-1].split()[0]
    except OSError:
        return "Z"


def handled():
    numbers = sorted(set(EVERY) - {signal.SIGKILL, signal.SIGSTOP})
    for first in "", "os.setpgrp()":
        for send in os.kill, os.killpg:
            job = python(f"""{first}
signal.pthread_sigmask(signal.SIG_BLOCK, {numbers}), time.sleep(0.5), print(0)
while True: print(signal.sigwaitinfo({numbers}).si_signo)""")
            line(job.stdout)
            once = 0
            for number in numbers:
                send(job.pid, number)
                once += line(job.stdout) == str(number) and not select.select([job.stdout], [], [], 0.04)[0]
            print(first, send.__name__, f"{once} of {len(numbers)} came once")
            job.kill()


def unhandled():
    for send in os.kill, os.killpg:
        for number in EVERY:
            job = start("sh", "-c", "ulimit -c 0; echo $$; exec cat")
            program = int(line(job.stdout))
            send(job.pid, number)
            if number in STOPS:
                status = os.waitpid(job.pid, os.WUNTRACED)[1]
                print(number, "stopped by", os.WSTOPSIG(status), soon(lambda: state(program) == "T"))
                send(job.pid, signal.SIGCONT)
            if number in STOPS + [signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH]:
                job.stdin.write(b"went on\n" if number not in STOPS else b"continued\n")
                print(number, line(job.stdout))
                job.stdin.close()
                print(number, "status", job.wait())
            else:
                print(number, "died", job.wait(), soon(lambda: state(program) == "Z"))
    # Whoever knows the program's own number can continue it, too.
    job = start("sh", "-c", "echo $$; kill -STOP $$; exit 5")
    program = int(line(job.stdout))
    os.waitpid(job.pid, os.WUNTRACED), os.kill(program, signal.SIGCONT)
    print("status", job.wait(PATIENCE))


def queued():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    job = python("""signal.pthread_sigmask(signal.SIG_BLOCK, [40, 41]), print(0)
signal.sigwait([41])
print(len(list(iter(lambda: signal.sigtimedwait([40], 0.5), None))), "queued")
os.kill(os.getppid(), signal.SIGUSR1), input()""")
    line(job.stdout), time.sleep(0.2)
    for _ in range(25):
        os.kill(job.pid, 40), os.killpg(job.pid, 40)
    os.kill(job.pid, 41)
    print(line(job.stdout))
    print("the caller was told" if signal.sigtimedwait([signal.SIGUSR1], PATIENCE) else "lost")
    job.kill()


def pipes():
    reader, writer = os.pipe()
    job = python(f"os.close(0), os.close(1), os.close({writer}), time.sleep(99)", pass_fds=[writer])
    os.close(writer)
    print("stdout", line(job.stdout) or "ended")
    print("another", line(os.fdopen(reader, "rb")) or "ended")
    poller = select.poll()
    poller.register(job.stdin, select.POLLERR)
    print("stdin", "ended" if poller.poll(1000 * PATIENCE) else "is open")
    job.kill()


def picked():
    for first in "", "os.setpgrp()", "os.setsid()":
        code = f"import os, time\n{first}\ntime.sleep(99)"
        start_of_it = time.time()
        status = subprocess.run(["timeout", "1", clmux, tool, "--", sys.executable, "-c", code], stderr=subprocess.DEVNULL).returncode
        print(first, "timed out" if status == 124 and time.time() - start_of_it < PATIENCE else "ran on")
    # As `pkill -f` does, by a word of the program's or of the command's.
    for word in b"sigwaitinfo", clmux.encode():
        job = python("signal.pthread_sigmask(signal.SIG_BLOCK, [40]), time.sleep(0.5), print(0)\nwhile True: print(signal.sigwaitinfo([40]).si_signo)")
        line(job.stdout)
        family = [job.pid, *map(int, open(f"/proc/{job.pid}/task/{job.pid}/children").read().split())]
        for process in [it for it in family if word in open(f"/proc/{it}/cmdline", "rb").read()] or [job.pid]:
            os.kill(process, 40)
        print(line(job.stdout), "twice" if select.select([job.stdout], [], [], 0.3)[0] else "once")
        job.kill()


def terminated():
    os.makedirs("temporary", exist_ok=True)
    job = start("sh", "-c", "echo $$ > started; mv started program; exec sleep 99", env=dict(os.environ, TMPDIR="temporary"))
    soon(lambda: os.path.exists("program"))
    program = int(open("program").read())
    os.remove("program"), job.terminate()
    print("died of", -job.wait())
    print("the program is", "gone" if state(program) == "Z" else "left")
    print(len(os.listdir("temporary")), "files left")


class Shell:
    def __init__(self):
        self.session, self.terminal = pty.fork()
        if not self.session:
            for number in signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE:
                signal.signal(number, signal.SIG_DFL)
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], dict(os.environ, PS1="$((6*7))> "))
        self.seen = b""
        self.shows("42> ")

    def shows(self, text):
        end = time.time() + PATIENCE
        while text.encode() not in self.seen and time.time() < end:
            if select.select([self.terminal], [], [], 0.1)[0]:
                self.seen += os.read(self.terminal, 4096)
        _, found, self.seen = self.seen.partition(text.encode())
        return bool(found)

    def types(self, keys, *answers):
        time.sleep(0.3), os.write(self.terminal, keys.encode())
        return all(map(self.shows, answers))

    def close(self):
        subprocess.run(["bash", "-c", f"for p in /proc/[0-9]*; do read -r _ _ _ _ _ s _ < $p/stat; [ $s != {self.session} ] || kill -9 ${{p#/proc/}}; done"], stderr=subprocess.DEVNULL)
        os.close(self.terminal), os.waitpid(self.session, 0)


def terminal():
    up, reads = "echo up-$((1+1))", "read n; echo got-$((n+1))"
    status = "echo status-$?\n"
    for wrapper in "", "timeout 99":
        def trial(name, script, *steps, rest="", outer=""):
            shell = Shell()
            works = shell.types(f"{clmux} {tool} -- {outer or wrapper} sh -c '{up}; {script}' {rest}\n", "up-2")
            print(f"{wrapper} {name}:", "yes" if works and all(shell.types(*step) for step in steps) else f"no {shell.seen}")
            shell.close()

        trial("input", reads, ("6\n", "got-7", "42> "), (status, "status-0"))
        trial("Ctrl-C", "exec sleep 99", ("\x03", "42> "), (status, "status-130"))
        trial("Ctrl-Z", reads, ("\x1a", "Stopped", "42> "), ("fg\n",), ("6\n", "got-7", "42> "))
        trial("kill -9", "exec sleep 99", ("kill -9 %1; wait; read n; echo $((n+1))\n6\n", "7"), rest="&")
        trial("a pipeline that reads keys", "exec sleep 99", ("6\n", "got-7"), ("\x03", "42> "),
              rest=f"| (read u; echo $u; sleep 1; ({reads}) < /dev/tty; sleep 99)")
        trial("a window's new size", 'trap "echo size-\\$((2+2))" WINCH; while sleep 0.1; do :; done',
              ("", "size-4"), rest="| (read u; echo $u; sleep 1; stty cols 77 < /dev/tty; cat)")
        trial("stopping its job", f"sleep 0.5; kill -TSTP 0; {reads}", ("", "Stopped"), ("fg\n",), ("6\n", "got-7"))
    wrapper = ""
    nested = lambda *arguments: trial(*arguments, outer=f"{clmux} {tool} -- timeout 99")
    nested("input under two", reads, ("6\n", "got-7", "42> "))
    nested("Ctrl-Z and Ctrl-C under two", "exec sleep 99", ("\x1a", "Stopped"), ("fg\n",), ("\x03", "42> "), (status, "status-130"))
    trial("in the background", reads, ("wait\n", "Stopped"), ("fg\n",), ("6\n", "got-7"), rest="&")
    trial("stopping itself", f"kill -TSTP $$; {reads}", ("", "Stopped"), ("fg\n",), ("6\n", "got-7"))


globals()[scene]()
