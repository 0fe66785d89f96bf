//! Which service needs which, drawn from left to right.

use std::collections::{BTreeMap, BTreeSet};

use howdah_protocol::status::ServiceStatus;

use crate::prelude::*;

const WIDTH: usize = 140;
const HEIGHT: usize = 32;
const COLUMN: usize = WIDTH + 32;
const ROW: usize = HEIGHT + 12;
const LABEL_CHARACTERS: usize = 14;

/// By name, the services that each needs.
type Needs<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

#[derive(Template)]
#[template(path = "graph.html")]
struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    /// SVG paths.
    arrows: Vec<String>,
    width: usize,
    height: usize,
}

struct Node<'a> {
    name: &'a str,
    /// Absent for a service of another cluster.
    service: Option<&'a ServiceStatus>,
    needs: String,
    x: usize,
    y: usize,
}

/// Empty if no service needs another.
pub(super) fn graph(services: &[ServiceStatus]) -> Html {
    let mut needs = Needs::new();
    for service in services {
        for needed in &service.dependencies {
            needs.entry(needed).or_default();
            needs
                .entry(service.name.as_str())
                .or_default()
                .insert(needed);
        }
    }
    if needs.is_empty() {
        return Html::default();
    }
    let places = places(&needs);
    let corner = |name: &str| (places[name].0 * COLUMN, places[name].1 * ROW);
    let nodes = Vec::from_iter(needs.iter().map(|(name, needed)| Node {
        name,
        service: services.iter().find(|one| one.name.as_str() == *name),
        needs: ui::some_of(needed),
        x: corner(name).0,
        y: corner(name).1,
    }));
    let arrows = (direct(&needs).into_iter()).map(|(from, to)| arrow(corner(from), corner(to)));
    Html::of(&Graph {
        arrows: arrows.collect(),
        width: nodes.iter().map(|node| node.x + WIDTH).max().unwrap_or(0),
        height: nodes.iter().map(|node| node.y + HEIGHT).max().unwrap_or(0),
        nodes,
    })
}

/// The column and the row of each. A column has those whose needs are all in the earlier ones.
fn places<'a>(needs: &Needs<'a>) -> BTreeMap<&'a str, (usize, usize)> {
    let mut places: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    let mut waiting = Vec::from_iter(needs.keys().copied());
    let mut column = 0;
    while !waiting.is_empty() {
        let is_ready = |name: &&str| needs[name].iter().all(|it| places.contains_key(it));
        let (mut ready, mut rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_ready);
        if ready.is_empty() {
            // The planner allows no cycle, but a page must not hang on one.
            ready = std::mem::take(&mut rest);
        }
        // Each comes near what it needs, so that few arrows cross.
        ready.sort_by_key(|name| {
            needs[name]
                .iter()
                .filter_map(|it| places.get(it))
                .max()
                .copied()
        });
        places.extend((ready.into_iter().enumerate()).map(|(row, name)| (name, (column, row))));
        (waiting, column) = (rest, column + 1);
    }
    places
}

/// Leaves out each need that follows from the others.
fn direct<'a>(needs: &Needs<'a>) -> Vec<(&'a str, &'a str)> {
    let mut pairs = Vec::new();
    for (name, needed) in needs {
        let mut implied = BTreeSet::new();
        let mut next = Vec::from_iter(needed.iter().flat_map(|it| &needs[it]).copied());
        while let Some(further) = next.pop() {
            if implied.insert(further) {
                next.extend(needs[further].iter().copied());
            }
        }
        pairs.extend(needed.difference(&implied).map(|needed| (*name, *needed)));
    }
    pairs
}

/// From the left side of one box to the right side of another. It runs between two rows, so that
/// it does not seem to touch the boxes that it passes.
fn arrow((from_x, from_y): (usize, usize), (to_x, to_y): (usize, usize)) -> String {
    let half_gap = (COLUMN - WIDTH) / 2;
    let bend = |x: usize, from: usize, to: usize| {
        let middle = x + half_gap;
        format!("C{middle} {from} {middle} {to} {x} {to}")
    };
    let (start, end, end_x) = (from_y + HEIGHT / 2, to_y + HEIGHT / 2, to_x + WIDTH);
    let course = match from_x > to_x + COLUMN {
        true => {
            let lane = from_y + (HEIGHT + ROW) / 2;
            let entry = bend(from_x - 2 * half_gap, start, lane);
            format!("{entry}H{}{}", to_x + COLUMN, bend(end_x, lane, end))
        }
        false => bend(end_x, start, end),
    };
    format!("M{from_x} {start}{course}m6 -4l-6 4l6 4")
}

impl Node<'_> {
    fn label(&self) -> String {
        match self.name.len() > LABEL_CHARACTERS {
            true => String::from_iter(self.name.chars().take(LABEL_CHARACTERS - 1).chain(['…'])),
            false => self.name.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs<'a>(list: &[(&'a str, &'a str)]) -> Needs<'a> {
        (list
            .iter()
            .map(|(name, needed)| (*name, needed.split_whitespace().collect())))
        .collect()
    }

    #[test]
    fn a_service_comes_after_all_that_it_needs_and_points_to_the_nearest() {
        let needs = needs(&[("a", "b c d"), ("b", "c"), ("c", ""), ("d", "")]);
        assert_eq!(
            Vec::from_iter(places(&needs).into_values()),
            [(2, 0), (1, 0), (0, 0), (0, 1)]
        );
        assert_eq!(direct(&needs), [("a", "b"), ("a", "d"), ("b", "c")]);
    }

    #[test]
    fn a_cycle_is_placed_too() {
        assert_eq!(places(&needs(&[("a", "b"), ("b", "a")])).len(), 2);
    }
}
