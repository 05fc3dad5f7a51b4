package db

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// sizeBlobArrays has pgx make room for an array of blobs at once. It would
// otherwise grow its buffer a quarter at a time, copying a group's payloads
// five times over.
func sizeBlobArrays(types *pgtype.Map) {
	t, _ := types.TypeForOID(pgtype.ByteaArrayOID)
	types.RegisterType(&pgtype.Type{Name: t.Name, OID: t.OID, Codec: sizingCodec{t.Codec}})
}

type sizingCodec struct{ pgtype.Codec }

func (c sizingCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	plan := c.Codec.PlanEncode(m, oid, format, value)
	if _, ours := value.(pgtype.FlatArray[[]byte]); ours && plan != nil {
		return sizingPlan{plan}
	}
	return plan
}

type sizingPlan struct{ pgtype.EncodePlan }

func (p sizingPlan) Encode(value any, buf []byte) ([]byte, error) {
	size := 1024 // for the array's header, and the short parameters that follow
	for _, blob := range value.(pgtype.FlatArray[[]byte]) {
		size += len(blob) + 16
	}
	return p.EncodePlan.Encode(value, slices.Grow(buf, size))
}
