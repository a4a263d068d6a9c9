PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE queues (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    destination TEXT NOT NULL,
    stream TEXT NOT NULL
  );
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue INTEGER NOT NULL,
    output TEXT NOT NULL,
    has_event INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    capture_time INTEGER NOT NULL,
    topic TEXT NOT NULL,
    text TEXT NOT NULL
  , picture BLOB);
CREATE TABLE step_state (
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (key, kind, name)
  ) WITHOUT ROWID;
INSERT INTO step_state VALUES('gate','zone','door','{"classes":{"motion":{"in":1,"out":1}},"occupants":[],"resets":["",""],"time":1798713875033752551,"type":"line"}');
CREATE TABLE unstored_events (
    store TEXT NOT NULL,
    event_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    stream TEXT NOT NULL,
    type TEXT NOT NULL,
    label TEXT NOT NULL,
    class TEXT NOT NULL,
    direction TEXT,
    zone TEXT,
    count INTEGER,
    track_id INTEGER,
    confidence REAL,
    duration REAL,
    snapshot TEXT,
    clip TEXT,
    frame INTEGER,
    run TEXT,
    file TEXT,
    PRIMARY KEY (store, event_id)
  ) WITHOUT ROWID;
CREATE TABLE unreported_events (
    event_id TEXT PRIMARY KEY,
    time INTEGER NOT NULL,
    stream TEXT NOT NULL,  -- The key in step_state.
    type TEXT NOT NULL,
    label TEXT NOT NULL,
    class TEXT NOT NULL,
    direction TEXT,
    zone TEXT,
    count INTEGER,
    track_id INTEGER,
    confidence REAL,
    duration REAL,
    snapshot TEXT,
    clip TEXT,
    frame INTEGER,
    run TEXT,
    file TEXT
  ) WITHOUT ROWID;
DELETE FROM sqlite_sequence;
CREATE INDEX queues_by_stream ON queues (destination, stream);
CREATE INDEX messages_by_queue ON messages (queue);
COMMIT;
PRAGMA user_version=5;
PRAGMA journal_mode=WAL;
