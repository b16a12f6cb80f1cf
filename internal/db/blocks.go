package db

// block is a row of paddle_outbox_blocks.
type block struct {
	operation string
	number    int64
}

const blockBits = 8

func (tx *Tx) noteBlock(operation string, id int64) {
	tx.blocks[block{operation, id >> blockBits}] = true
}

func (tx *Tx) flushBlocks() error {
	for b := range tx.blocks {
		if err := tx.exec(`INSERT OR IGNORE INTO paddle_outbox_blocks (operation, block) VALUES (?, ?)`, b.operation, b.number); err != nil {
			return err
		}
	}
	clear(tx.blocks)
	return nil
}

// inBlock is a row o that block b stands for.
const inBlock = `o.id BETWEEN b.block << 8 AND (b.block << 8) + 255 AND CAST(o.operation AS TEXT) = b.operation`

// dropBlocks forgets the blocks that deleting these rows has emptied.
func (tx *Tx) dropBlocks(operation string, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	return tx.exec(`DELETE FROM paddle_outbox_blocks AS b WHERE operation = ? AND block BETWEEN ? AND ?
		AND NOT EXISTS (SELECT 1 FROM paddle_outbox o WHERE `+inBlock+`)`, operation, ids[0]>>blockBits, ids[len(ids)-1]>>blockBits)
}
