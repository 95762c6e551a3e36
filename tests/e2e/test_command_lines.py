"""What a recording keeps of a command line."""

import pytest
from harness.recorder import query
from harness.scenarios import recorded_bytes


def recorded(tenure, program, *arguments, **how):
    """Runs `true` under another name, in a folder with a few files."""
    for name in "app.conf", "a.jar", "b.jar", "job.py", "admin":
        (tenure.folder / name).touch()
    (tenure.folder / program).symlink_to("/usr/bin/true")
    tenure.run(f"./{program}", *arguments, **how)
    [(command,)] = query(tenure.recording, "SELECT command FROM processes")
    return command.removeprefix("./")


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("tool -v --config app.conf --log=/dev/null -I/usr -", None),
        ("tool -phush -a hush --token=hush K=hush", "tool -p? -a ? --token=? ?"),
        (
            "tool --password -hush --password --hush --quiet",
            "tool --password ? --password ? --quiet",
        ),
        ("tool --password admin --key-file app.conf", "tool --password ? --key-file app.conf"),
        ("tool --password=admin -padmin -Dpwd=admin", "tool --password=? -p? -Dpwd=?"),
        ("tool -config=app.conf -Iadmin -phush=a.b", "tool -config=app.conf -Iadmin -p?"),
        ("jsvc -server -Xmx4g -XX:+UseG1GC -version", None),
        ("java -Xint -Xshare:hush -XX:Size=hush Main", "java -Xint -Xshare:? -XX:Size=? Main"),
        ("tool --no-auth --password --hush", "tool --no-auth ? ?"),
        ("tool pg://me:a/hush@db --a:hush -- --hush app.conf", "tool ? ? -- ? app.conf"),
        ("tool -m hush com.example.Hush", "tool -m ? ?"),
        ("python3 -u -X hush -m pkg.mod -m hush", "python3 -u -X ? -m pkg.mod -m ?"),
        ("python3.11 -Impkg.mod hush", "python3.11 -Impkg.mod ?"),
        ("python3 job.py -m hush", "python3 job.py -m ?"),
        ("python3 -c hush -m hush", "python3 -c ? -m ?"),
        (
            "java -Xmx4g -Dkey=hush -cp a.jar:b.jar Main Hush",
            "java -Xmx4g -Dkey=? -cp a.jar:b.jar Main ?",
        ),
        ("java -cp lib/* org.example.Main -Da=hush", "java -cp ? org.example.Main -Da=?"),
        ("java --password Hush", "java --password ?"),
        ("java -jar a.jar Hush", "java -jar a.jar ?"),
        ("java -p a.jar -m app/org.example.Main Hush", "java -p a.jar -m app/org.example.Main ?"),
        ("java @app.conf Hush", "java @app.conf ?"),
    ],
)
def test_only_names_are_kept(tenure, typed, kept):
    assert recorded(tenure, *typed.split()) == (kept or typed)
    assert b"hush" not in recorded_bytes(tenure).lower()


def test_shell_commands_and_titles_are_left_out(tenure):
    tenure.run("bash", "-c", "(exec -a 'worker: hush' true --pin hush); :")
    commands = query(tenure.recording, "SELECT command FROM processes ORDER BY process")
    assert commands == [("bash -c ?",), ("worker? --pin ?",)]
    assert b"hush" not in recorded_bytes(tenure)


@pytest.mark.parametrize("how", [{"options": ["--arguments"]}, {"env": {"TENURE_ARGUMENTS": "1"}}])
def test_all_is_kept_on_request(tenure, how):
    assert recorded(tenure, "tool", "-phush", "40", **how) == "tool -phush 40"
