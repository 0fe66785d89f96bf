-- Why a stage cannot be skipped.
ALTER TABLE stages ADD COLUMN skip_refusal TEXT;

UPDATE stages
SET
    skip_refusal = 'a copy cannot be skipped, '
    || 'since the role would start without its data'
WHERE name = 'CopyData';
