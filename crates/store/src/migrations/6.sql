-- The part of the dictionary that users write. A private namespace has its
-- project, which need not exist if it came from another installation.
CREATE TABLE namespaces (
    name TEXT NOT NULL PRIMARY KEY,
    project TEXT,
    document TEXT NOT NULL
);

CREATE TABLE dictionary_providers (
    name TEXT NOT NULL PRIMARY KEY,
    sealed BLOB NOT NULL
);
