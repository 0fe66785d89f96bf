CREATE TABLE alerts (
    id BIGINT NOT NULL PRIMARY KEY,
    cluster TEXT NOT NULL REFERENCES clusters,
    rule_name TEXT NOT NULL,
    severity TEXT NOT NULL,
    service TEXT,
    role_type TEXT,
    role_id BIGINT,
    host TEXT,
    mount TEXT,
    summary TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    closed_at BIGINT,
    flapping BIGINT NOT NULL,
    muted TEXT,
    announced BIGINT NOT NULL
);
CREATE INDEX open_alerts ON alerts (cluster, id)
WHERE closed_at IS NULL;

-- What users have set, for their own rules and those of Howdah and of packs.
CREATE TABLE alert_rules (
    cluster TEXT NOT NULL REFERENCES clusters,
    name TEXT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (cluster, name)
);

CREATE TABLE silences (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    cluster TEXT NOT NULL REFERENCES clusters,
    service TEXT,
    role_type TEXT,
    host TEXT,
    rule_name TEXT,
    user_name TEXT NOT NULL,
    note TEXT NOT NULL,
    ends_at BIGINT NOT NULL
);

CREATE TABLE receivers (
    name TEXT NOT NULL PRIMARY KEY,
    sealed BLOB NOT NULL,
    delivered_at BIGINT
);

-- What each receiver has yet to be told, in order of id.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL REFERENCES receivers ON DELETE CASCADE,
    alert BIGINT NOT NULL REFERENCES alerts ON DELETE CASCADE,
    event TEXT NOT NULL
);
CREATE INDEX notices_by_receiver ON notices (receiver, id);
CREATE INDEX notices_by_alert ON notices (alert);
