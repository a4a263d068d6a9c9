PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE events (
  event_id TEXT NOT NULL UNIQUE,
  time INTEGER NOT NULL,
  stream TEXT NOT NULL,
  type TEXT NOT NULL,
  label TEXT NOT NULL DEFAULT '',
  class TEXT NOT NULL DEFAULT '',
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
  recording TEXT,
  analysed INTEGER
);
INSERT INTO events VALUES('01a2cbb3-8ae1-7000-b775-e7e9d85544c6',1798713871073,'gate','cross','door','motion','in',NULL,NULL,1,NULL,NULL,NULL,NULL,105,'0b70d7f2d5dda793',NULL,NULL,NULL);
INSERT INTO events VALUES('01a2cbb3-9a59-7000-bfc5-26e7ebae00bc',1798713875033,'gate','cross','door','motion','out',NULL,NULL,1,NULL,NULL,NULL,NULL,204,'0b70d7f2d5dda793',NULL,NULL,NULL);
INSERT INTO events VALUES('019cad8f-ad2c-7000-9df8-8d22e95f06b9',1772438400300,'tape','cross','door','person','in',NULL,NULL,NULL,NULL,NULL,NULL,NULL,3,NULL,NULL,'f264300ad02e55fc',1798713890466);
CREATE TABLE counts (
  time INTEGER NOT NULL,
  stream TEXT NOT NULL,
  zone TEXT NOT NULL,
  class TEXT NOT NULL,
  "in" INTEGER NOT NULL,
  "out" INTEGER NOT NULL,
  PRIMARY KEY (time, stream, zone, class)
) WITHOUT ROWID;
INSERT INTO counts VALUES(1772438400000,'tape','door','person',1,0);
INSERT INTO counts VALUES(1798713000000,'gate','door','motion',1,1);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO settings VALUES('timezone','Europe/London');
CREATE TABLE cameras (stream TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO cameras VALUES('gate');
CREATE TABLE recordings (
  stream TEXT NOT NULL,
  recording TEXT NOT NULL,
  start INTEGER NOT NULL,
  analysed INTEGER NOT NULL,
  content TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (stream, recording)
) WITHOUT ROWID;
INSERT INTO recordings VALUES('tape','f264300ad02e55fc',1772438400000,1798713890471,'5bd552599791076443dc1dab28127fee72caa6f1bc56e7fb4238c1f2c031d65d08ccfcd0e663ab9d');
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_age ON events (coalesce(analysed, time));
CREATE TRIGGER count_event AFTER INSERT ON events WHEN new.type IN ('enter', 'exit', 'cross') BEGIN
  INSERT INTO counts VALUES (new.time - new.time % 900000, new.stream, new.label, new.class,
                             new.type = 'enter' OR new.direction IS 'in',
                             new.type = 'exit' OR new.direction IS 'out')
    ON CONFLICT DO UPDATE SET "in" = "in" + excluded."in", "out" = "out" + excluded."out";
END;
CREATE TRIGGER uncount_event AFTER DELETE ON events WHEN old.type IN ('enter', 'exit', 'cross') BEGIN
  UPDATE counts SET "in" = "in" - (old.type = 'enter' OR old.direction IS 'in'),
                    "out" = "out" - (old.type = 'exit' OR old.direction IS 'out')
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class);
  DELETE FROM counts
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class)
      AND "in" = 0 AND "out" = 0;
END;
CREATE TRIGGER recount_event AFTER UPDATE OF time ON events WHEN old.type IN ('enter', 'exit', 'cross') BEGIN
  UPDATE counts SET "in" = "in" - (old.type = 'enter' OR old.direction IS 'in'),
                    "out" = "out" - (old.type = 'exit' OR old.direction IS 'out')
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class);
  DELETE FROM counts
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class)
      AND "in" = 0 AND "out" = 0;
  INSERT INTO counts VALUES (new.time - new.time % 900000, new.stream, new.label, new.class,
                             new.type = 'enter' OR new.direction IS 'in',
                             new.type = 'exit' OR new.direction IS 'out')
    ON CONFLICT DO UPDATE SET "in" = "in" + excluded."in", "out" = "out" + excluded."out";
END;
COMMIT;
PRAGMA application_id=1329808716;
PRAGMA user_version=1;
PRAGMA journal_mode=WAL;
