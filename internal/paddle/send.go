package paddle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/relay"
	"github.com/literelay/literelay/internal/retry"
)

// sending is one attempt at one row.
type sending struct {
	*operation.Call
	client  *Client
	attempt *relay.Attempt
	store   *db.Store
	ctx     context.Context
	account account
	token   string
	// inDoubt says that an earlier attempt may have taken effect.
	inDoubt bool
	note    note
	// receipts returns what to record of a success at this time on Paddle's clock.
	receipts func(at time.Time) []db.Receipt
}

// note is what one attempt tells the next.
type note struct {
	// Unsure stays until a person decides, whatever later look-ups fail to see.
	Unsure string `json:"unsure,omitempty"`
	// Since is where the first look-up began, which no later clock can move.
	Since int64 `json:"since,omitempty"`
	// Before is how many equal charges there were before the last send.
	Before map[string]int64 `json:"before,omitempty"`
}

// finding is what a look-up says. The zero value is "absent".
type finding struct {
	found  bool
	result string // JSON
	unsure string // why it cannot tell
}

// Deliver sends a leased row, unless it finds that the row has taken effect.
func (c *Client) Deliver(ctx context.Context, a *relay.Attempt) ([]byte, error) {
	s := &sending{client: c, attempt: a, store: a.Store(), ctx: ctx, inDoubt: a.Memo.Settles != 0}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	if s.Risky() && (s.inDoubt || s.LookFirst || s.note.Unsure != "") {
		if f, err := s.lookBefore(); err != nil || f.found {
			return s.result(f), err
		}
	}
	f, err := s.send()
	return s.result(f), err
}

func (s *sending) prepare() (err error) {
	a := s.attempt
	s.token = operation.Token(s.store.Install, a.Key)
	var unread error
	s.Call, err = prepare(a.Operation, a.Payload, s.token, func(key string) (string, error) {
		id, err := s.store.MadeID(key)
		if unread = err; id == "" {
			return "", fmt.Errorf("invalid reference: %.80q names no row with a Paddle id", operation.RefPrefix+key)
		}
		return id, nil
	})
	if unread != nil {
		return retry.As(retry.Unsent, unread)
	}
	if err != nil {
		return retry.As(retry.Refused, err)
	}
	if a.Memo.Note != "" {
		if err := json.Unmarshal([]byte(a.Memo.Note), &s.note); err != nil {
			s.note.Unsure = "what earlier attempts noted cannot be read"
		}
	}
	if s.account, err = s.client.account(); err != nil {
		return err
	}
	return s.checkEnvironment()
}

// prepare turns a payload into the call to make.
func prepare(name string, payload []byte, token string, madeID func(key string) (string, error)) (*operation.Call, error) {
	op := operation.Find(name)
	if op == nil {
		return nil, fmt.Errorf("unknown operation: %.80q is not a Paddle call", name)
	}
	body, err := operation.Decode(payload)
	if err == nil {
		err = operation.Resolve(body, madeID)
	}
	if err != nil {
		return nil, err
	}
	call, err := op.Split(body)
	if err != nil {
		return nil, err
	}
	return call, call.Mark(token)
}

func (s *sending) checkEnvironment() error {
	ours := s.account.environment
	files, err := s.store.Environment()
	if err != nil {
		return retry.As(retry.Unsent, err)
	}
	if files == "" && ours != "" {
		err = s.attempt.Write(func(tx *db.Tx) error { files = tx.PinEnvironment(ours); return nil })
	}
	return cmp.Or(err, SameEnvironment(files, ours))
}

// lookBefore returns no finding and no error only if the row may be sent.
func (s *sending) lookBefore() (finding, error) {
	a := s.attempt
	settles := time.UnixMilli(a.Memo.Settles).Sub(s.store.Now()) // before the look, which shows no later effect
	f, err := s.look()
	if err != nil {
		why := retry.Classify(s.explainNotFound(err))
		// A read has no effect to doubt, and Paddle's refusing one says nothing of ours.
		if why.Doubt = false; why.Kind == retry.Refused && s.inDoubt {
			why.Kind, why.Err = retry.Undecidable, fmt.Errorf("unknown outcome: the look-up was refused: %w", why.Err)
		}
		// A person's word stands in for a look-up that fails.
		if !a.Memo.Resend || why.Kind == retry.Unsent || why.Kind == retry.Throttled {
			return f, &why
		}
	}
	if f.unsure != "" {
		s.note.Unsure = f.unsure
	}
	switch {
	case f.found:
	case a.Memo.Resend:
		s.note.Unsure = ""
	case s.note.Unsure != "":
		s.saveNote()
		return f, retry.As(retry.Undecidable, errors.New("unknown outcome: "+s.note.Unsure))
	case s.inDoubt && settles > 0:
		return f, &retry.Error{Kind: retry.Wait, After: settles,
			Err: errors.New("letting Paddle settle: an earlier send may yet show, so it is looked up again before it is resent")}
	case a.Last():
		return f, retry.As(retry.Exhausted, s.lastError())
	}
	return f, nil
}

func (s *sending) lastError() error {
	const absent = "a last look-up found that it did not take effect"
	if tries, _ := s.store.History(s.attempt.ID); len(tries) > 0 {
		return fmt.Errorf("%s; %s", tries[len(tries)-1].Error, absent)
	}
	return errors.New("out of attempts: " + absent)
}

func (s *sending) look() (finding, error) {
	lead := s.client.clockLead()
	f, err := s.lookOnce()
	if err == nil && !f.found && s.client.clockLead() > lead {
		return s.lookOnce() // the replies showed that it began too late
	}
	return f, err
}

func (s *sending) lookOnce() (finding, error) {
	switch s.Look {
	case operation.ByToken:
		return s.findToken()
	case operation.ByName:
		return s.findName()
	case operation.ByCharges:
		return s.findCharge()
	}
	return s.findGoal()
}

func (s *sending) saveNote() {
	s.attempt.Memo.Note = ""
	if s.note.Unsure != "" || s.note.Before != nil || s.note.Since != 0 {
		text, _ := json.Marshal(s.note) // plain fields always marshal
		s.attempt.Memo.Note = string(text)
	}
}

func (s *sending) send() (finding, error) {
	if err := s.attempt.Spend(); err != nil {
		return finding{}, err
	}
	if s.Risky() {
		s.saveNote()
		if err := s.attempt.MarkSending(); err != nil {
			return finding{}, err
		}
	}
	reply, err := s.request(s.Method, s.Fill(s.Path), encode(s.Call))
	if err == nil {
		if s.receipts != nil {
			if reply.Date.IsZero() {
				reply.Date = s.store.Now()
			}
			s.attempt.Receipts = s.receipts(reply.Date)
		}
		return finding{found: true, result: reply.Data.Raw}, nil
	}
	why := retry.Classify(err)
	if why.Doubt = why.Doubt && s.Risky(); why.Kind == retry.Refused {
		return s.afterRefusal(err)
	}
	return finding{}, &why
}

func encode(c *operation.Call) []byte {
	if c.NoBody && len(c.Body) == 0 {
		return nil
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(c.Body) // it was decoded from JSON
	return body.Bytes()
}

// request has its own time-out, so that a long look-up takes none from the send.
func (s *sending) request(method, target string, body []byte) (Reply, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.attempt.Timeout())
	defer cancel()
	reply, err := s.client.do(ctx, s.account, method, target, body, s.attempt.CheckLease)
	if !reply.Date.IsZero() {
		s.client.lead.Store(int64(s.store.Now().Sub(reply.Date)))
	}
	return reply, err
}

func (s *sending) get(target string) (Reply, error) {
	if err := s.attempt.Spend(); err != nil {
		return Reply{}, err
	}
	return s.request(http.MethodGet, target, nil)
}

// justMade is how long Paddle may take to know an entity that it has made.
const justMade = 10 * time.Minute

func (s *sending) result(f finding) []byte {
	if !f.found || f.result == "" {
		return nil
	}
	if s.Makes {
		now := s.store.Now()
		s.attempt.Receipts = []db.Receipt{{Subject: idOf(f.result), At: now, Expires: now.Add(justMade)}}
	}
	return []byte(f.result)
}

var anyID = regexp.MustCompile(`\b[a-z]{3,6}_[a-z0-9]{26}\b`)

// explainNotFound makes not_found transient if the call names an entity that we
// made a moment ago.
func (s *sending) explainNotFound(err error) error {
	if codeOf(err) != "not_found" {
		return err
	}
	for _, id := range anyID.FindAllString(s.Fill(s.Path)+" "+string(encode(s.Call)), 200) {
		made, unread := s.store.Receipts(id, s.store.Now().Add(-justMade))
		if unread != nil || len(made) > 0 {
			return retry.As(retry.Transient, fmt.Errorf("%w; %s was made a moment ago", err, id))
		}
	}
	return err
}

// Call sends a payload at once, with no row, token or look-up.
func (c *Client) Call(ctx context.Context, name string, payload []byte) ([]byte, error) {
	call, err := prepare(name, payload, "", func(key string) (string, error) {
		return "", fmt.Errorf("invalid reference: %.80q can be used only in a queued call", operation.RefPrefix+key)
	})
	if err != nil {
		return nil, err
	}
	reply, err := c.Do(ctx, call.Method, call.Fill(call.Path), encode(call))
	if err != nil || reply.Data.Raw == "" {
		return nil, err
	}
	return []byte(reply.Data.Raw), nil
}
