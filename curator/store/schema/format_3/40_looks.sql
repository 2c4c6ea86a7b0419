-- Each look at a test, so that later verdicts allow for it. It holds no answer, so nothing takes a row out.
CREATE TABLE test_looks (
    look_id INTEGER NOT NULL,
    test_id INTEGER,              -- NULL for a test set from a file, which is known again by its cells
    answers BIGINT NOT NULL,
    due DOUBLE NOT NULL,          -- the share of the error that could be spent by then
    models BLOB NOT NULL          -- NumPy's .npz: hashes of some `cells`, and the new models' `predictions` there
);

-- They were settled by a rule that did not allow for every look.
DELETE FROM verdicts;
