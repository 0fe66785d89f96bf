//! The way out of each failure of SSH.

use howdah_protocol::error::Problem;
use howdah_remote::Error;

use super::SUDO_PASSWORD_VARIABLE;

pub(super) const UNREACHABLE: &str = "unreachable";

pub(super) fn for_ssh(error: Error) -> Problem {
    let grant = "log in as root, or let the user run any command with sudo, with no `requiretty`";
    let (code, hint) = match &error {
        Error::NoClient => ("no-ssh", "install OpenSSH's client".to_owned()),
        Error::Unreachable(_) | Error::Lost(_) | Error::TimedOut(_) => (
            UNREACHABLE,
            "see that the machine is up and runs sshd, and that its name and port are right".to_owned(),
        ),
        Error::UnknownKey(_) => (
            "unknown-host-key",
            "compare the key with `ssh-keygen -lf /etc/ssh/ssh_host_TYPE_key` on the machine, then log in once with `ssh` or pass --accept-new-host-keys".to_owned(),
        ),
        Error::WrongKey(_) => (
            "wrong-host-key",
            "only if the machine was given a new key, forget the old one with `ssh-keygen -R HOST`".to_owned(),
        ),
        Error::LoginRefused(_) | Error::NoShell(_) => (
            "login-refused",
            "check the user, and authorize your key with `ssh-copy-id` or load it with `ssh-add`".to_owned(),
        ),
        Error::SudoNeedsPassword(_) => (
            "no-sudo",
            format!("give the password with --sudo-password-file or {SUDO_PASSWORD_VARIABLE}; or {grant}"),
        ),
        Error::SudoRefused(_) => ("no-sudo", format!("check the password; or {grant}")),
        Error::NoSudo => ("no-sudo", "log in as root, or install sudo".to_owned()),
        Error::Io(_) | Error::Other(_) | Error::Flood => (
            "ssh-failed",
            "see whether `ssh HOST true` works; Howdah needs OpenSSH 7.6 or later".to_owned(),
        ),
    };
    Problem::new(code, error.to_string()).with_hint(hint)
}
