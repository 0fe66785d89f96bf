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

-- A row counts only for the resource of its lineage, and so never passes to
-- another of the same name.
CREATE TABLE tags (
    resource_type TEXT NOT NULL,
    id TEXT NOT NULL,
    lineage TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (resource_type, id, lineage)
);

CREATE TABLE resource_types (
    name TEXT NOT NULL PRIMARY KEY,
    document TEXT NOT NULL
);

-- A withdrawn resource has no document, and stays a while for its version.
CREATE TABLE published (
    resource_type TEXT NOT NULL REFERENCES resource_types ON DELETE CASCADE,
    id TEXT NOT NULL,
    project TEXT REFERENCES projects ON DELETE CASCADE,
    version BIGINT,
    bytes BIGINT NOT NULL,
    withdrawn_at BIGINT,
    document TEXT,
    PRIMARY KEY (resource_type, id)
);
CREATE INDEX published_by_project ON published (project, bytes);
CREATE INDEX withdrawn_by_age ON published (withdrawn_at)
WHERE withdrawn_at IS NOT NULL;

-- What each host's agent last said of it. The name is in lower case.
CREATE TABLE host_facts (
    name TEXT NOT NULL PRIMARY KEY,
    document TEXT NOT NULL
);

CREATE TRIGGER facts_go_with_a_machine AFTER DELETE ON enrolments BEGIN
    DELETE FROM host_facts
    WHERE name = lower(old.name);
END;

CREATE TRIGGER facts_go_with_a_local_host AFTER DELETE ON hosts BEGIN
    DELETE FROM host_facts
    WHERE name = lower(old.name) AND NOT EXISTS (
        SELECT 1 FROM enrolments
        WHERE lower(enrolments.name) = lower(old.name)
    );
END;

-- The index follows these. Triggers write them, so each shares the commit of
-- its change, and no code that writes can forget one.
CREATE TABLE changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    resource_type TEXT NOT NULL,
    id TEXT NOT NULL
);

CREATE TRIGGER cluster_added AFTER INSERT ON clusters BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('cluster', new.name);
END;

CREATE TRIGGER cluster_changed AFTER UPDATE ON clusters BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('cluster', new.name);
END;

CREATE TRIGGER member_added AFTER INSERT ON hosts BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('host', lower(new.name));
END;

CREATE TRIGGER member_removed AFTER DELETE ON hosts BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('host', lower(old.name));
END;

CREATE TRIGGER machine_added AFTER INSERT ON enrolments BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('host', lower(new.name));
END;

CREATE TRIGGER machine_changed AFTER UPDATE ON enrolments BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('host', lower(new.name));
END;

CREATE TRIGGER machine_removed AFTER DELETE ON enrolments BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('host', lower(old.name));
END;

CREATE TRIGGER facts_added AFTER INSERT ON host_facts BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('host', new.name);
END;

CREATE TRIGGER facts_changed AFTER UPDATE ON host_facts BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('host', new.name);
END;

CREATE TRIGGER pack_added AFTER INSERT ON packs BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('pack', new.name || '/' || new.version);
END;

CREATE TRIGGER pack_changed AFTER UPDATE ON packs BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('pack', new.name || '/' || new.version);
END;

CREATE TRIGGER pack_removed AFTER DELETE ON packs BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES ('pack', old.name || '/' || old.version);
END;

CREATE TRIGGER tags_added AFTER INSERT ON tags BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES (new.resource_type, new.id);
END;

CREATE TRIGGER tags_changed AFTER UPDATE ON tags BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES (new.resource_type, new.id);
END;

CREATE TRIGGER tags_removed AFTER DELETE ON tags BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES (old.resource_type, old.id);
END;

CREATE TRIGGER published_added AFTER INSERT ON published BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES (new.resource_type, new.id);
END;

CREATE TRIGGER published_changed AFTER UPDATE ON published BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES (new.resource_type, new.id);
END;

CREATE TRIGGER published_removed AFTER DELETE ON published BEGIN
    INSERT INTO changes (resource_type, id)
    VALUES (old.resource_type, old.id);
END;
