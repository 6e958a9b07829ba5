//! Writing over the model that a command was asked to rewrite.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Sandbox, neff_around, tar};
use crate::wrappers::with_torchscript;

const NOBODY: u32 = 65534;

fn set_mode(sandbox: &Sandbox, name: &str, mode: u32) {
    fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
}

/// Starts a command that waits for its standard input.
fn start(sandbox: &Sandbox, line: &str) -> Child {
    let mut command = sandbox.command(line);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Waits until a command has staged something in a folder of its own, and returns that folder.
fn staged_folder(sandbox: &Sandbox, parent: &str) -> PathBuf {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        for entry in fs::read_dir(sandbox.path(parent)).unwrap().map(Result::unwrap) {
            let is_staged = entry.file_name().to_string_lossy().starts_with(".npukit-");
            if is_staged && fs::read_dir(entry.path()).unwrap().next().is_some() {
                return entry.path();
            }
        }
        assert!(Instant::now() < deadline, "nothing was staged");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn the_owner_and_the_mode_stay() {
    let (sandbox, torchscript) = with_torchscript();
    sandbox.write("m.pt", torchscript);
    sandbox.ok("unpack m.neff -o out");
    for (name, line) in [
        ("m.neff", "strip m.neff -o m.neff"),
        ("m.pt", "insert m.pt m.neff -o m.pt"),
        ("m.npub", "pack m.npub -o m.npub"),
        ("out/neff.json", "unpack m.neff -o out --force"),
    ] {
        // Only root can give it away. For any other user the mode is still tested.
        _ = chown(sandbox.path(name), Some(NOBODY), Some(NOBODY));
        set_mode(&sandbox, name, 0o640);
        let before = sandbox.path(name).metadata().unwrap();
        sandbox.ok(line);
        let after = sandbox.path(name).metadata().unwrap();
        assert_ne!(after.ino(), before.ino(), "{line}");
        assert_eq!((after.uid(), after.gid()), (before.uid(), before.gid()), "{line}");
        assert_eq!(after.mode(), before.mode(), "{line}");
    }
}

#[test]
fn the_copies_of_a_private_model_are_private() {
    let (sandbox, torchscript) = with_torchscript();
    sandbox.write("m.pt", torchscript);
    set_mode(&sandbox, "m.pt", 0o600);
    let mut child = start(&sandbox, "insert m.pt - -o m.pt");
    let mode = staged_folder(&sandbox, ".").metadata().unwrap().mode();
    child.stdin.take().unwrap().write_all(&sandbox.read("m.neff")).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(mode & 0o077, 0);
}

#[test]
fn a_file_that_changes_meanwhile_is_left_as_it_is() {
    let (sandbox, torchscript) = with_torchscript();
    let saved_again = |is_renamed: bool| {
        let name = if is_renamed { "new.pt" } else { "m.pt" };
        sandbox.write(name, [&torchscript[..], b"\0"].concat());
        fs::rename(sandbox.path(name), sandbox.path("m.pt")).unwrap();
    };
    for is_renamed in [false, true] {
        sandbox.write("m.pt", &torchscript);
        let mut child = start(&sandbox, "insert m.pt - -o m.pt");
        staged_folder(&sandbox, ".");
        saved_again(is_renamed);
        let theirs = sandbox.read("m.pt");
        child.stdin.take().unwrap().write_all(&sandbox.read("m.neff")).unwrap();
        let outcome = child.wait_with_output().unwrap();
        assert_eq!(outcome.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&outcome.stderr).contains("it changed while"));
        assert!(sandbox.read("m.pt") == theirs);
    }
}

#[test]
fn a_link_into_a_shared_store_is_refused() {
    let sandbox = Sandbox::packed();
    let hashed = format!("blobs/{}", "5a".repeat(32));
    for (target, mode, cause) in [
        ("store/model", 0o444, "is read-only"),
        (&hashed, 0o444, "is read-only"),
        (&hashed, 0o644, "named after its content"),
    ] {
        _ = fs::remove_file(sandbox.path(target));
        _ = fs::remove_file(sandbox.path("link.neff"));
        sandbox.write(target, sandbox.read("m.neff"));
        set_mode(&sandbox, target, mode);
        symlink(target, sandbox.path("link.neff")).unwrap();
        sandbox.fails("strip link.neff -o link.neff --no-compress", 2).says(cause);
        sandbox.fails("pack allreduce -o link.neff", 2).says(cause);
    }

    symlink("m.neff", sandbox.path("latest.neff")).unwrap();
    let before = sandbox.read("m.neff");
    sandbox.ok("strip latest.neff -o latest.neff --no-compress");
    assert!(sandbox.path("latest.neff").is_symlink() && sandbox.read("m.neff") != before);
}

#[test]
fn what_a_killed_command_leaves_is_no_model() {
    let (sandbox, torchscript) = with_torchscript();
    sandbox.write("cache/m.pt", torchscript);
    let large = neff_around(&tar([("big".into(), tar::EntryType::Regular, vec![1; 4 << 20])]));
    for line in ["insert cache/m.pt - -o cache/m.pt", "extract - -o cache/out"] {
        let mut child = start(&sandbox, line);
        // This returns only once the child is well into its work.
        child.stdin.as_mut().unwrap().write_all(&large[..2 << 20]).unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(sandbox.tree("cache").len() > 1, "{line} left nothing to pass over");
        for command in ["verify", "info"] {
            assert_eq!(sandbox.ok(&format!("--json {command} cache")).lines().len(), 1, "{line}");
        }
    }
}
