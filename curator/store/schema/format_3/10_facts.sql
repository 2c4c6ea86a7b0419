-- From format 3 on, `task_log`, `reply_log` and `withdrawals` hold what happened. derivation.py works out
-- the rest, and runs after these scripts.

-- What people were shown. A row never changes.
CREATE TABLE wordings (
    wording VARCHAR NOT NULL,
    question VARCHAR,             -- NULL for the rounds of earlier formats, which did not keep it
    scale JSON NOT NULL,
    texts JSON,                   -- what else a page showed, such as the consent and its translations
    fixed_at TIMESTAMP NOT NULL
);
CREATE TEMP TABLE worded AS SELECT *, 'R' || left(md5(scale::VARCHAR), 10) AS wording FROM rounds;
INSERT INTO wordings SELECT wording, NULL, scale, NULL, min(opened_at) FROM worded GROUP BY wording, scale;

-- What the curator did with a task.
CREATE TABLE task_log (
    task_id VARCHAR NOT NULL,
    fact VARCHAR NOT NULL,        -- sent, expired, replaced, needless, or withdrawn (by someone who is back)
    noted_at TIMESTAMP NOT NULL,
    wording VARCHAR               -- under which it was sent
);
INSERT INTO task_log
SELECT task_id, 'sent', coalesce(sent_at, opened_at), wording FROM tasks JOIN worded USING (round)
WHERE sent_at IS NOT NULL OR task_id NOT IN (SELECT task_id FROM reply_log);
INSERT INTO task_log
SELECT task_id, if(state = 'retired', 'needless', state), coalesce(min(closed_at), min(created_at)), NULL
FROM (
    SELECT task_id, state, closed_at FROM tasks WHERE state IN ('expired', 'replaced', 'retired')
    UNION SELECT task_id, state_before, closed_before FROM replies WHERE state_before IN ('expired', 'replaced')
    UNION SELECT task_id, state_before, closed_before FROM overtaken WHERE state_before = 'expired'
) JOIN (SELECT task_id, plan_id FROM tasks) USING (task_id) JOIN plans USING (plan_id) GROUP BY task_id, state;
-- Only a withdrawal declined a task with no reply, and a new link could cancel that withdrawal.
INSERT INTO task_log
SELECT task_id, 'withdrawn', closed_at, NULL FROM tasks ANTI JOIN reply_log USING (task_id)
WHERE state = 'declined';

-- Everything that people said. It only grows, but for undo and withdrawal.
ALTER TABLE reply_log RENAME TO said;
CREATE TABLE reply_log (
    task_id VARCHAR NOT NULL,
    number BIGINT NOT NULL,       -- in order of arrival
    source_id INTEGER NOT NULL,   -- its collection
    kind VARCHAR NOT NULL,        -- answer, decline or clear
    value DOUBLE,
    value_text VARCHAR,
    predicate VARCHAR,
    given_at TIMESTAMP,           -- NULL where the reply does not say, as in a spreadsheet
    revision BIGINT,              -- the sender's own count, if it keeps one
    received_at TIMESTAMP NOT NULL,
    file VARCHAR,                 -- its name, without the folder
    line BIGINT,
    wording VARCHAR,
    spelling VARCHAR,             -- the value as it was given
    saved_at TIMESTAMP,           -- of its file
    keep VARCHAR                  -- first or latest, if its collection was told how to settle conflicts
);
-- Earlier formats let a withdrawn person's answers be collected again. Those go.
INSERT INTO reply_log BY NAME
SELECT said.* REPLACE (row_number() OVER (ORDER BY source_id, number, task_id) AS number),
    wording, 'latest' AS keep
FROM said JOIN tasks USING (task_id) LEFT JOIN worded USING (plan_id)
WHERE user_num NOT IN (SELECT user_num FROM links WHERE withdrawal IS NOT NULL);

CREATE TABLE withdrawals (
    user_num INTEGER NOT NULL,
    effect JSON                   -- what it took away
);
INSERT INTO withdrawals SELECT user_num, withdrawal FROM links WHERE withdrawal IS NOT NULL;

-- What people had earned by the answers that they withdrew.
CREATE TABLE debts (
    user_num INTEGER NOT NULL,
    round INTEGER NOT NULL,
    answered INTEGER NOT NULL,
    owed DOUBLE NOT NULL
);

-- Derived: what each collection did to the word that stands on a task's pair.
DROP TABLE replies;
CREATE TABLE replies (
    source_id INTEGER NOT NULL,
    task_id VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,     -- answered, corrected, declined or cleared
    received_at TIMESTAMP NOT NULL
);

DROP TABLE overtaken;
DROP TABLE worded;
DROP TABLE said;
ALTER TABLE rounds DROP COLUMN scale;
ALTER TABLE links DROP COLUMN withdrawal;
ALTER TABLE observations ADD COLUMN wording VARCHAR;
ALTER TABLE serving ADD COLUMN base_url VARCHAR;
UPDATE tasks SET reason = '(withdrawn)' WHERE user_num IN (SELECT user_num FROM withdrawals);
UPDATE serving SET is_rewrite_due = true WHERE EXISTS (FROM withdrawals);
-- Worlds that are stale may have been fitted to withdrawn answers.
DELETE FROM world_run WHERE EXISTS (FROM withdrawals) AND revision <> (SELECT revision FROM project);
DELETE FROM world_entities WHERE NOT EXISTS (FROM world_run);
DELETE FROM world_cells WHERE NOT EXISTS (FROM world_run);
DELETE FROM world_tiles WHERE NOT EXISTS (FROM world_run);
