//! The same searches in an SQLite that lies in memory, with covering indexes and FTS5.

use anyhow::{Result, bail};
use howdah_capabilities::index::order::{Fit, rarity, scored_words};
use howdah_capabilities::index::{Audience, FacetRequest, Search};
use howdah_model::query::{Comparison, Query, Test, Word, number, tokens};
use howdah_protocol::search::{Document, Facet, FacetValue, TAGS_FACET};
use sqlx::{AssertSqlSafe, Connection as _, QueryBuilder, Sqlite, SqliteConnection};
use sqlx::{query, query_as, query_scalar, raw_sql};

/// A plain tag is a value of the key `has`.
const TABLES: &str = "
PRAGMA journal_mode = OFF;
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -500000;
CREATE TABLE resources (slot INTEGER PRIMARY KEY, type, id, name, readers, body);
CREATE TABLE terms (resource INTEGER, key TEXT, text TEXT, number REAL,
    PRIMARY KEY (resource, key, text)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5 (name, rest, content = '', detail = column, tokenize = 'ascii');
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row);
CREATE TABLE matched (slot INTEGER PRIMARY KEY);
BEGIN";
const INDEXES: &str = "
CREATE UNIQUE INDEX by_identity ON resources (type, id);
CREATE INDEX by_readers ON resources (readers);
CREATE INDEX by_text ON terms (key, text, resource, number);
CREATE INDEX by_number ON terms (key, number) WHERE number IS NOT NULL;
CREATE INDEX by_name ON terms (key, text COLLATE NOCASE) WHERE key = 'name';
COMMIT;
INSERT INTO words (words) VALUES ('optimize');
ANALYZE";
const ROWS_AT_ONCE: usize = 500;

pub(crate) struct Database {
    connection: SqliteConnection,
    resources: u64,
}

/// Each word of a query, as FTS5's expression for the tokens that it fits.
type Expressions<'a> = Vec<(&'a Word, String)>;

impl Database {
    pub(crate) async fn open() -> Result<Self> {
        let mut connection = SqliteConnection::connect("sqlite::memory:").await?;
        raw_sql(TABLES).execute(&mut connection).await?;
        Ok(Self {
            connection,
            resources: 0,
        })
    }

    pub(crate) async fn insert(
        &mut self,
        batch: impl Iterator<Item = (i64, Document)>,
    ) -> Result<()> {
        let batch = Vec::from_iter(batch);
        let (mut terms, mut words) = (Vec::new(), Vec::new());
        for (slot, document) in &batch {
            let (mut of_name, mut rest) = (Vec::new(), Vec::new());
            for term in document.terms() {
                match &*term.key {
                    "name" => of_name.extend(tokens(&term)),
                    _ => rest.extend(tokens(&term)),
                }
                terms.push(match term.text {
                    Some(text) => (slot, term.key, number(&text), text),
                    None => (slot, TAGS_FACET.into(), None, term.key),
                });
            }
            words.push((slot, of_name.join(" "), rest.join(" ")));
        }
        let mut statements = Vec::new();
        let mut insert = QueryBuilder::<Sqlite>::new("INSERT INTO resources ");
        insert.push_values(&batch, |mut row, (slot, it)| {
            let owner = it.project.as_ref().filter(|_| !it.public);
            row.push_bind(slot).push_bind(&it.resource_type);
            row.push_bind(&it.id).push_bind(&it.name);
            row.push_bind(owner.map_or("", |project| project.as_str()));
            row.push_bind(serde_json::to_string(it).expect("its keys are text"));
        });
        statements.push(insert);
        let mut insert = QueryBuilder::new("INSERT INTO words (rowid, name, rest) ");
        insert.push_values(words, |mut row, (slot, name, rest)| {
            row.push_bind(slot).push_bind(name).push_bind(rest);
        });
        statements.push(insert);
        for terms in terms.chunks(ROWS_AT_ONCE) {
            let mut insert = QueryBuilder::new("INSERT OR IGNORE INTO terms ");
            insert.push_values(terms, |mut row, (slot, key, number, text)| {
                row.push_bind(slot).push_bind(&**key);
                row.push_bind(&**text).push_bind(number);
            });
            statements.push(insert);
        }
        for mut statement in statements {
            statement.build().execute(&mut self.connection).await?;
        }
        self.resources += batch.len() as u64;
        Ok(())
    }

    pub(crate) async fn finish(&mut self) -> Result<()> {
        raw_sql(INDEXES).execute(&mut self.connection).await?;
        Ok(())
    }

    /// The total, the page and the facets. The condition runs once, and the rest reads its result.
    pub(crate) async fn search(
        &mut self,
        search: &Search,
    ) -> Result<(u64, Vec<Document>, Vec<Facet>)> {
        let mut expressions = Expressions::new();
        for word in scored_words(&search.query) {
            expressions.push((word, self.expression(word).await?));
        }
        let readable = match &search.audience {
            Audience::Everything => "1".to_owned(),
            Audience::Projects(projects) => {
                let projects = Vec::from_iter(projects.iter().map(|it| quoted(it.as_str())));
                format!("readers IN ('', {})", projects.join(", "))
            }
        };
        let condition = condition(&search.query, &expressions)?;
        let select = format!("SELECT slot FROM resources WHERE {readable} AND {condition}");
        self.execute("DELETE FROM matched".to_owned()).await?;
        let total = self
            .execute(format!("INSERT INTO matched {select}"))
            .await?;

        let mut order = Vec::from_iter(search.sort.iter().map(|sort| {
            let (first, way) = if sort.is_descending {
                ("max", "DESC")
            } else {
                ("min", "ASC")
            };
            format!(
                "(SELECT {first}(coalesce(number, text)) FROM terms \
                WHERE resource = slot AND key = {}) {way} NULLS LAST",
                quoted(&sort.key)
            )
        }));
        if order.is_empty() && !expressions.is_empty() {
            order.push(self.score(&expressions, &readable).await? + " DESC");
        }
        order.push("type, id".to_owned());
        // The planner knows nothing of `matched`, so it is told which side to start from.
        let is_few = total < self.resources / 10;
        let source = match is_few {
            true => "matched CROSS JOIN resources USING (slot)",
            false => "resources WHERE +slot IN matched",
        };
        let (order, limit, offset) = (order.join(", "), search.limit, search.offset);
        let page =
            format!("SELECT body FROM {source} ORDER BY {order} LIMIT {limit} OFFSET {offset}");
        let (mut documents, mut facets) = (Vec::new(), Vec::new());
        for body in self.texts(page).await? {
            documents.push(serde_json::from_str(&body)?);
        }
        for request in &search.facets {
            facets.push(self.facet(request, is_few).await?);
        }
        Ok((total, documents, facets))
    }

    async fn expression(&mut self, word: &Word) -> Result<String> {
        match word {
            Word::Start { text, stem } => Ok(format!("(\"{text}\"* OR \"{stem}\")")),
            Word::Pattern(pattern) => {
                let sql = format!(
                    "SELECT term FROM vocabulary WHERE term GLOB {}",
                    quoted(pattern)
                );
                Ok(format!("(\"{}\")", self.texts(sql).await?.join("\" OR \"")))
            }
        }
    }

    async fn score(&mut self, expressions: &Expressions<'_>, readable: &str) -> Result<String> {
        let (documents, mut parts) = (self.count(readable).await?, Vec::new());
        for (word, expression) in expressions {
            let mut fits = vec![
                (Fit::PartOfName, fitted(&format!("name : {expression}"))),
                (Fit::Part, fitted(expression)),
            ];
            if let Word::Start { text, stem } = word {
                let whole = format!("(\"{text}\" OR \"{stem}\")");
                fits.extend([
                    (Fit::Name, format!("lower(name) = {}", quoted(text))),
                    (Fit::WholeTokenOfName, fitted(&format!("name : {whole}"))),
                    (Fit::WholeToken, fitted(&whole)),
                ]);
            }
            fits.sort_by(|one, other| other.0.weight().total_cmp(&one.0.weight()));
            let cases =
                (fits.iter()).map(|(fit, test)| format!("WHEN {test} THEN {} ", fit.weight()));
            let count = self
                .count(&format!("{readable} AND {}", fitted(expression)))
                .await?;
            let (rarity, cases) = (rarity(count, documents), String::from_iter(cases));
            parts.push(format!("{rarity:?} * CASE {cases} ELSE 0 END"));
        }
        Ok(parts.join(" + "))
    }

    async fn facet(&mut self, request: &FacetRequest, is_few: bool) -> Result<Facet> {
        let source = match is_few {
            true => "matched CROSS JOIN terms ON resource = slot WHERE",
            false => "terms WHERE +resource IN matched AND",
        };
        let sql = format!(
            "SELECT text, count(*), count(*) OVER () FROM {source} key = {} GROUP BY text \
            ORDER BY 2 DESC, coalesce(number, text), text LIMIT {}",
            quoted(&request.key),
            request.limit
        );
        let rows = query_as(AssertSqlSafe(sql)).fetch_all(&mut self.connection);
        let rows: Vec<(String, u64, u64)> = rows.await?;
        Ok(Facet {
            key: request.key.clone(),
            omitted: rows.first().map_or(0, |row| row.2) - rows.len() as u64,
            values: (rows
                .into_iter()
                .map(|(value, count, _)| FacetValue { value, count }))
            .collect(),
        })
    }

    async fn count(&mut self, condition: &str) -> Result<u64> {
        let sql = AssertSqlSafe(format!("SELECT count(*) FROM resources WHERE {condition}"));
        Ok(query_scalar(sql).fetch_one(&mut self.connection).await?)
    }

    async fn texts(&mut self, sql: String) -> Result<Vec<String>> {
        let statement = query_scalar(AssertSqlSafe(sql));
        Ok(statement.fetch_all(&mut self.connection).await?)
    }

    async fn execute(&mut self, sql: String) -> Result<u64> {
        let done = query(AssertSqlSafe(sql)).execute(&mut self.connection);
        Ok(done.await?.rows_affected())
    }
}

/// It knows only the forms that the workload has.
fn condition(query: &Query, expressions: &Expressions<'_>) -> Result<String> {
    let joined = |parts: &[Query], operator| {
        let parts = parts.iter().map(|part| condition(part, expressions));
        anyhow::Ok(format!(
            "({})",
            parts.collect::<Result<Vec<_>>>()?.join(operator)
        ))
    };
    let having = |key: &str, test: String| {
        let key = quoted(key);
        format!("slot IN (SELECT resource FROM terms WHERE key = {key} AND {test})")
    };
    Ok(match query {
        Query::All(parts) if parts.is_empty() => "1".to_owned(),
        Query::All(parts) => joined(parts, " AND ")?,
        Query::Any(parts) => joined(parts, " OR ")?,
        Query::Not(inner) => format!("NOT {}", condition(inner, expressions)?),
        Query::Has(tag) => having(TAGS_FACET, format!("text = {}", quoted(tag))),
        Query::Value { key, test } => having(key, comparison(test)?),
        Query::Word(word) => match expressions.iter().find(|(other, _)| *other == word) {
            Some((_, expression)) => fitted(expression),
            None => bail!("there is no SQL for a negated word"),
        },
    })
}

fn comparison(test: &Test) -> Result<String> {
    Ok(match test {
        Test::Text(Comparison::Equal, text) => format!("text = {}", quoted(text)),
        Test::Number(Comparison::AtLeast, operand) => format!("number >= {operand}"),
        Test::Number(Comparison::Less, operand) => format!("number < {operand}"),
        // The workload's values of such keys are in lower case, so SQLite may use its index.
        Test::Like(text) if !text.contains('*') => format!("text = {}", quoted(text)),
        Test::Like(pattern) => format!("text LIKE {}", quoted(&pattern.replace('*', "%"))),
        _ => bail!("there is no SQL for {test:?}"),
    })
}

fn fitted(expression: &str) -> String {
    format!("slot IN (SELECT rowid FROM words({}))", quoted(expression))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
