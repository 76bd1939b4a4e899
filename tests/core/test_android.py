"""What can be shown of Android's needs without an NDK."""

import os
import re
import shutil
import subprocess

import pytest
from onnx import TensorProto, helper, save

# Bionic has each of these by API level 24. Before adding one, find it in Bionic's libc.map.txt,
# libm.map.txt or libdl.map.txt, without a later level beside it or its section.
FUNCTIONS = """
    __cxa_atexit __cxa_finalize __stack_chk_fail __stack_chk_guard _Exit _exit _setjmp abort access
    calloc clock_gettime close closedir dirfd dladdr dlclose dlerror dlopen dlsym dup2 execv exit
    fchmod fclose fcntl fegetenv fegetround feof ferror fesetenv fflush fileno flock flockfile
    fnmatch fopen fork fprintf fputc fputs fread free fseek fstat fsync ftruncate funlockfile fwrite
    getauxval getenv getpid getppid getrusage gmtime isalnum isatty isspace kill localeconv longjmp
    lseek lstat madvise malloc memchr memcmp memcpy memmove memset mmap mprotect munmap nanosleep
    open opendir perror pipe2 poll prctl pread pthread_mutex_lock pthread_mutex_unlock pthread_once
    pthread_self pthread_sigmask raise read readdir realloc realpath recv recvmsg remove rename
    sched_getaffinity sched_setaffinity sched_yield send sendmsg setenv setitimer setpgid setrlimit
    setsockopt setvbuf sigaction sigemptyset sigfillset signal snprintf socketpair sscanf stat
    stderr stdout strcasecmp strchr strcmp strdup strerror strlen strncmp strncpy strrchr strsignal
    strstr strtod strtof strtol strtold strtoll strtoul strtoull syscall sysconf tmpfile tolower
    toupper uname unlink usleep vfork vfprintf vsnprintf waitpid wcslen write
"""
MATHS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor fma fmax
    fmin fmod frexp hypot ilogb ldexp llrint llround log log10 log1p log2 lrint lround modf
    nearbyint nextafter pow remainder rint round sin sincos sinh sqrt tan tanh trunc
"""
# The compiler and glibc's own headers bring these in; no source names them. A timed wait in
# libstdc++ brings pthread_cond_clockwait, which the NDK's libc++ uses only from level 30.
IMPLICIT = """
    __errno_location __getauxval __getdelim __libc_single_threaded __libc_start_main __tls_get_addr
    pthread_cond_clockwait
"""

KNOWN = {*FUNCTIONS.split(), *IMPLICIT.split()} | {
    name + suffix for name in MATHS.split() for suffix in ("", "f", "l")
}


def imports_from_libc(file):
    """By the names that the source used, where glibc's headers substitute a variant."""
    listing = subprocess.check_output(["readelf", "--dyn-syms", "--wide", file], text=True)
    for line in listing.splitlines():
        if " UND " in line and "@GLIBC_" in line:
            name = re.sub(r"^__isoc\d\d_", "", line.split(" UND ")[1].split("@")[0])
            is_checked = name.endswith("_chk") or name == "__open_2"
            yield name[2:].rpartition("_")[0] if is_checked else name


def test_the_product_takes_nothing_from_libc_that_bionic_lacks(build_dir):
    plugins = sorted((build_dir / "lib" / "tenon").glob("libtenon_*.so"))
    assert plugins
    programs = [build_dir / "bin" / name for name in ("tenon", "benchmark_bin")]
    programs.append(build_dir / "lib" / "tenon" / "tenon-helper")
    for file in [build_dir / "lib" / "libtenon.so", *programs, *plugins]:
        names = set(imports_from_libc(file))
        assert "memcpy" in names, file
        assert names - KNOWN == set(), f"{file.name} uses functions not known to be in Bionic"


def test_the_default_log_reaches_liblog_with_its_tag_and_levels(build_dir):
    program = build_dir / "tests" / "logcat_client"
    if not program.exists():
        pytest.skip("needs Debian's android-liblog-dev when the build is configured")
    # Off a device, liblog prints the tag, level, date, time, process, thread and message.
    lines = subprocess.check_output([program], stderr=subprocess.STDOUT, text=True).splitlines()
    entries = [(tag, level, text) for tag, level, *_, text in (x.split(maxsplit=6) for x in lines)]
    assert entries == [
        ("tenon", "W", "100%s warning"),
        ("tenon", "E", "error"),
        ("tenon", "D", "debug"),
        ("tenon", "I", "info"),
    ]


def test_plugins_load_by_name_where_there_is_no_folder_to_scan(build_dir, tmp_path):
    """As in an APK, the libraries lie side by side where only the system's loader looks."""
    shutil.copy(build_dir / "lib" / "libtenon.so.0", tmp_path)
    shutil.copy(build_dir / "lib" / "tenon" / "libtenon_reference.so", tmp_path)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Abs", ["x"], ["y"])], "abs", [x], [y])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), tmp_path / "m.onnx")

    def run(*libraries):
        command = [build_dir / "tests" / "c_api_client", tmp_path / "m.onnx", *libraries]
        environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path), "TENON_PLUGIN_PATH": ""}
        return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)

    assert 'there is no plugin "reference"' in run().stdout
    assert "y = 1 2 3" in run("libtenon_reference.so").stdout
