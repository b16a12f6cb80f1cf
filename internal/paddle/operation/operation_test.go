package operation

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"
	"github.com/tidwall/gjson"
)

func TestPlanFindsReferencesOnlyWhereIDsGo(t *testing.T) {
	plan := Find("subscription.update").Plan([]byte(`{"id":"outbox:z","name":"outbox:no","custom_data":{"id":"outbox:no"},
		"items":[{"price_id":"outbox:b"},{"price":{"custom_data":{"x_id":"outbox:no"}}}],"discount":{"id":"outbox:a"},"tag_ids":["outbox:b"]}`))
	is.New(t).Equal(plan, Plan{Entity: "outbox:z", Refs: []string{"z", "a", "b"}})
}

func TestATokenDependsOnTheKeyAndTheInstall(t *testing.T) {
	is := is.New(t)
	// Tokens are stored in Paddle, so this value must never change.
	is.Equal(Token("install", "signup:42"), "5ae26de0dca6e8ed25561e7d")
	is.True(Token("other", "signup:42") != Token("install", "signup:42"))
}

var safePath = regexp.MustCompile(`^(/[a-z-]+|/[a-z]+_[a-z0-9]{26})+$`)

func FuzzAPayloadCannotAlterThePathOrHideItsReferences(f *testing.F) {
	id := "_" + strings.Repeat("a", 26)
	for i, seed := range []string{
		`{"id":"add` + id + `","customer_id":"ctm` + id + `"}`, `{"customer_id":"outbox:k"}`, `{"customer_id":"../x"}`, `[]`,
		`{"id":"biz` + id + `","customer_id":"outbox\u003ak"}`, `{"transaction_id":"txn` + id + `","reason":"x"}`,
	} {
		f.Add(uint8(i), []byte(seed))
	}
	f.Add(uint8(slices.Index(Names(), "customer.update")), []byte(`{"id":"ctm`+id+`","id":"ctm_b`+id[2:]+`"}`))
	f.Fuzz(func(t *testing.T, which uint8, payload []byte) {
		op := Find(Names()[int(which)%len(Names())])
		plan := op.Plan(payload)
		body, err := Decode(payload)
		if err != nil {
			return
		}
		_ = Resolve(body, func(key string) (string, error) {
			if !slices.Contains(plan.Refs, key) {
				t.Fatalf("the plan lacks %q", key)
			}
			return "ctm" + id, nil
		})
		call, err := op.Split(body)
		if err != nil {
			return
		}
		if path := call.Fill(op.Path); !safePath.MatchString(path) {
			t.Fatalf("path %q", path)
		}
		if own := call.IDs[op.Own]; plan.Refs == nil && own != "" && own != plan.Entity {
			t.Fatalf("it is ordered under %q and sent to %q", plan.Entity, own)
		}
	})
}

func FuzzOnlyOurMarkerIsRead(f *testing.F) {
	for _, seed := range []string{"Goodwill", "x [outbox:0123]", " [outbox:", "]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"adjustment.refund", "customer.create"} {
			call := &Call{Op: Find(name), Body: Object{"reason": text, "custom_data": Object{tokenField: text}}}
			token := Token("install", text)
			if call.Mark(token) != nil {
				continue
			}
			entity, _ := json.Marshal(call.Body)
			if got := call.Marker.TokenOf(gjson.ParseBytes(entity)); got != token {
				t.Fatalf("%s gave the token %q", entity, got)
			}
		}
	})
}
