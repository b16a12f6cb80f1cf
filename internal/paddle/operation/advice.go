package operation

import (
	"fmt"

	"github.com/literelay/literelay/internal/clean"
)

// WhatToCheck tells a person how to see in Paddle whether a row took effect.
func (op *Op) WhatToCheck(payload []byte, token string) string {
	kind, entity := Entity(op.Name), clean.Cut(clean.Line(op.Plan(payload).Entity), 80)
	switch {
	case op.Marker == InReason:
		return fmt.Sprintf("In Paddle, open transaction %s and look for an adjustment whose reason ends in%s.", entity, reasonSuffix(token))
	case op.Marker == InCustomData:
		return fmt.Sprintf("In Paddle, look for a recent %s whose custom data has %s = %s.", kind, tokenField, token)
	case op.Look == ByName:
		return "In Paddle, look for a discount group with the name in the payload."
	case op.Look == ByCharges:
		return fmt.Sprintf("In Paddle, open subscription %s. Among its transactions since the row was written, and in its next payment, "+
			"look for a one-time charge of these items that nothing else explains. An inline price has %s = %s in its custom data.",
			entity, tokenField, token)
	}
	return fmt.Sprintf("In Paddle, open %s %s and see whether the change in the payload has been made.", kind, entity)
}
