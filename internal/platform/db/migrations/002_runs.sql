-- A chunk's checksum is 0 if it was stored in format 1, which had none.
ALTER TABLE events ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE event_chunks ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;

-- Every claim after a todo's first needs its token, so claims says all that this did.
ALTER TABLE todos DROP COLUMN lost_lease;
