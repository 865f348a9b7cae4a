package expr

import (
	"fmt"
	"strings"
)

// cached remembers what was made from the last text, which is nearly always a constant.
func cached[T any](prepare func(text string) (T, error)) func(text string) (T, error) {
	var lastText string
	var last T
	var isReady bool
	return func(text string) (T, error) {
		if isReady && text == lastText {
			return last, nil
		}
		owned := strings.Clone(text)
		made, err := prepare(owned)
		lastText, last, isReady = owned, made, err == nil
		return made, err
	}
}

// checkConstant reports now, and not for each row, an argument that can never be prepared.
func checkConstant[T any](arg *Expr, prepare func(text string) (T, error)) error {
	if !arg.IsConstant() || arg.Value.IsNull() {
		return nil
	}
	_, err := prepare(arg.Value.text)
	return err
}

// bindPrepared binds a function one of whose arguments is a text that must be prepared, such as a pattern.
// The function may append its result to a buffer, which each row uses again.
func bindPrepared[T any](c *call, t Type, index int, prepare func(string) (T, error), f func(buffer *[]byte, prepared T, v []Value) (Value, error)) (*Expr, error) {
	if err := checkConstant(c.args[index], prepare); err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	return c.gives(t, func(args []Eval) Eval {
		var buffer []byte
		load := cached(prepare)
		return variadic(func(v []Value) (Value, error) {
			prepared, err := load(v[index].text)
			if err != nil {
				return Value{}, err
			}
			buffer = buffer[:0]
			return f(&buffer, prepared, v)
		})(args)
	})
}
