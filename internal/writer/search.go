package writer

import (
	"cmp"
	"errors"

	"github.com/partledger/partledger/internal/index"
)

// Some rules must search the index for as long as the ledger's size dictates:
// through a run's inputs, or back through a partition's deleted versions. Every
// write waits for the writer's turn, so such a search gets only a few steps
// there. If it needs more, its request leaves the turn, the search is made on
// the sender's goroutine, and the request comes back with the result.

// stepsInTurn is how many steps a search may take in the writer's turn, which is about a millisecond.
const stepsInTurn = 128

var errLongSearch = errors.New("the search is too long for the writer's turn")

// postponed is the error of a request that has had no effect yet, and is to be judged again after a search.
type postponed struct{ search func(index.View) error }

func (*postponed) Error() string { return errLongSearch.Error() }

// findings holds the results of one submission's searches, each under a key of its rule's choice.
type findings map[any]any

// search returns what find finds in the group's view. Given the result from an
// earlier view, find must bring it up to date without starting again.
func search[T any](g *Group, key any, find func(view index.View, earlier *T) (T, error)) (T, error) {
	view, found := g.View(), g.findings
	stored, tried := found[key]
	earlier, _ := stored.(*T)
	if steps := 0; found != nil && !tried {
		view = view.WithSteps(func() error {
			if steps++; steps > stepsInTurn {
				return errLongSearch
			}
			return nil
		})
	}
	result, err := find(view, earlier)
	if errors.Is(err, errLongSearch) {
		return result, &postponed{func(view index.View) error {
			result, err := find(view, nil)
			switch {
			case errors.Is(err, index.ErrRead):
				return err
			case err == nil:
				found[key] = &result
			default:
				found[key] = nil // The turn will meet the same error, and make a verdict of it.
			}
			return nil
		}}
	}
	if err == nil && found != nil && !g.tentative {
		found[key] = &result
	}
	return result, err
}

// checkOnce is [search] for a check of a size, which need not be made again for the last few events.
func checkOnce(g *Group, key any, check func(index.View) error) error {
	refusal, err := search(g, key, func(view index.View, earlier *error) (refusal, err error) {
		if earlier != nil {
			return *earlier, nil
		}
		if err = check(view); errors.Is(err, index.ErrRead) {
			return nil, err
		}
		return err, nil
	})
	if _, long := errors.AsType[*postponed](err); long && g.tentative {
		return nil // The state to check exists only in this turn. Evaluating a cause checks it again.
	}
	return cmp.Or(err, refusal)
}
