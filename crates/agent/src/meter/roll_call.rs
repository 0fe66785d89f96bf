//! Runs a pack's command that prints which hosts' roles are well.

use std::time::Duration;

use howdah_protocol::measure::Roll;
use howdah_protocol::task::Command;

use crate::command;
use crate::error::describe;

const PATIENCE: Duration = Duration::from_secs(45);

pub(crate) async fn call_roll(command: &Command) -> Result<Roll, String> {
    let process = command::prepare_traceless(command).map_err(|error| describe(&error))?;
    Ok(parse(&command::output_of(process, PATIENCE).await?))
}

/// Such commands are chatty, so other lines mean nothing.
fn parse(output: &str) -> Roll {
    let mut roll = Roll::new();
    for line in output.lines() {
        let (host, is_well) = match Vec::from_iter(line.split_whitespace())[..] {
            [host, "SUCCESSFUL" | "DECOMMISSIONING" | "DECOMMISSIONED"] => (host, true),
            [host, "FAILED"] => (host, false),
            _ => continue,
        };
        // A master may still list the process that a living one has replaced.
        *roll.entry(host.to_owned()).or_default() |= is_well;
    }
    roll
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_well_if_any_line_says_so() {
        let roll = parse("a SUCCESSFUL\na FAILED\nb FAILED\nc DECOMMISSIONED\nthe login FAILED");
        let expected = [("a", true), ("b", false), ("c", true)];
        assert_eq!(
            roll,
            Roll::from(expected.map(|(host, is_well)| (host.to_owned(), is_well)))
        );
    }
}
