//! Long lists, a page at a time.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;

use super::with_query;
use crate::failure::Reply;
use crate::fields::Fields;
use crate::language::{say, t};

pub const ROWS: usize = 50;

/// It shows nothing where one page holds all.
#[derive(Template)]
#[template(path = "ui/pager.html")]
pub struct Pager {
    position: String,
    /// Each with its label.
    links: Vec<(&'static str, String)>,
}

impl HtmlSafe for Pager {}

/// The rows of the parameter `page`.
pub(crate) fn paged<T>(rows: Vec<T>, fields: &Fields) -> Reply<(Vec<T>, Pager)> {
    Ok(Pager::at(fields.parse("page")?.unwrap_or(1), rows))
}

impl Pager {
    /// A list may shrink while it is shown, so a page past its end is its last.
    pub fn at<T>(page: usize, rows: Vec<T>) -> (Vec<T>, Self) {
        let (offset, pager) = Self::within(page, rows.len());
        (rows.into_iter().skip(offset).take(ROWS).collect(), pager)
    }

    /// Like [`Self::at`], for rows that are yet to be fetched. It gives how many to skip.
    pub fn within(page: usize, total: usize) -> (usize, Self) {
        let pages = total.div_ceil(ROWS).max(1);
        let page = page.clamp(1, pages);
        let (first, last) = ((page - 1) * ROWS + 1, total.min(page * ROWS));
        let neighbours = [
            (t("Previous", "上一页"), page - 1),
            (t("Next", "下一页"), page + 1),
        ];
        let pager = Self {
            position: say!(
                "{first}–{last} of {total}",
                "第 {first}–{last} 项，共 {total} 项"
            ),
            links: (neighbours.into_iter())
                .filter(|(_, page)| (1..=pages).contains(page))
                .map(|(label, page)| (label, with_query("page", page)))
                .collect(),
        };
        (first - 1, pager)
    }

    /// For a record that is read from its newest end, by the parameter `before`. Fetch one row more
    /// than [`ROWS`], which tells whether there are older ones.
    pub fn backwards<T, Id: Display>(
        rows: &mut Vec<T>,
        fields: &Fields,
        id: impl Fn(&T) -> Id,
    ) -> Self {
        let has_older = rows.len() > ROWS;
        rows.truncate(ROWS);
        let newest =
            (fields.get("before")).map(|_| (t("Newest", "最新"), with_query("before", "")));
        let older = (rows.last().filter(|_| has_older))
            .map(|last| (t("Older", "更早"), with_query("before", id(last))));
        Self {
            position: String::new(),
            links: newest.into_iter().chain(older).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_number_gives_some_rows() {
        let bounds = |page| {
            let (rows, pager) = Pager::at(page, Vec::from_iter(1..=120));
            (rows[0], rows.len(), pager.links.len())
        };
        assert_eq!(
            [0, 2, 3, usize::MAX].map(bounds),
            [(1, 50, 1), (51, 50, 2), (101, 20, 1), (101, 20, 1)]
        );
    }
}
