package db

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// column is one input of merged rows, which is sent as an array. pgx's own way
// allocates for each element, and copies a group's payloads five times over.
type column struct {
	rows []*Stmt
	i    int
}

// element returns the type of the array's elements.
func (c *column) element() (name string, oid uint32) {
	switch c.rows[0].args[c.i].(type) {
	case string:
		return "text", pgtype.TextOID
	case bool:
		return "boolean", pgtype.BoolOID
	case []byte:
		return "bytea", pgtype.ByteaOID
	default:
		return "bigint", pgtype.Int8OID
	}
}

// encodeColumns teaches a connection to send a column.
func encodeColumns(types *pgtype.Map) {
	for _, oid := range []uint32{pgtype.TextArrayOID, pgtype.BoolArrayOID, pgtype.ByteaArrayOID, pgtype.Int8ArrayOID} {
		t, _ := types.TypeForOID(oid)
		types.RegisterType(&pgtype.Type{Name: t.Name, OID: t.OID, Codec: columnCodec{t.Codec}})
	}
}

type columnCodec struct{ pgtype.Codec }

func (c columnCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ours := value.(*column); ours && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.Codec.PlanEncode(m, oid, format, value)
}

func (columnCodec) PreferredFormat() int16 { return pgtype.BinaryFormatCode }

// Encode writes PostgreSQL's binary form: a header, then each element after its length.
func (columnCodec) Encode(value any, buf []byte) ([]byte, error) {
	const null, roomPerRow = 1<<32 - 1, 1024
	c, be := value.(*column), binary.BigEndian
	if c.i == 0 { // pgx puts all the columns in one buffer
		buf = slices.Grow(buf, roomPerRow*len(c.rows)+blobBytes(c.rows...))
	}
	_, oid := c.element()
	// Dimensions, flags, the type, and the one dimension's length and first index.
	for _, n := range []uint32{1, 0, oid, uint32(len(c.rows)), 1} {
		buf = be.AppendUint32(buf, n)
	}
	for _, row := range c.rows {
		switch v := row.args[c.i].(type) {
		case string:
			buf = append(be.AppendUint32(buf, uint32(len(v))), v...)
		case int:
			buf = be.AppendUint64(be.AppendUint32(buf, 8), uint64(v))
		case bool:
			buf = append(be.AppendUint32(buf, 1), 0)
			if v {
				buf[len(buf)-1] = 1
			}
		case []byte:
			if v == nil {
				buf = be.AppendUint32(buf, null)
			} else {
				buf = append(be.AppendUint32(buf, uint32(len(v))), v...)
			}
		case time.Time:
			if v.IsZero() {
				buf = be.AppendUint32(buf, null)
			} else {
				buf = be.AppendUint64(be.AppendUint32(buf, 8), uint64(v.UnixMicro()))
			}
		default:
			return nil, fmt.Errorf("cannot store a %T", v)
		}
	}
	return buf, nil
}
