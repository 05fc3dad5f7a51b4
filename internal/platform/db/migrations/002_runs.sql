-- A chunk's checksum is 0 if it was stored in format 1, which had none.
ALTER TABLE events ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE event_chunks ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;

-- Every claim after a todo's first needs its token, so claims says all that this did.
ALTER TABLE todos DROP COLUMN lost_lease;

-- The last column lets an owner's queues be summed up from the index alone.
-- The condition is always true. It keeps queries that name no owner off this index.
DROP INDEX todos_by_owner;
CREATE INDEX todos_by_owner ON todos (owner_id, state, queue, created_at, ready_at) WHERE owner_id IS NOT NULL;
