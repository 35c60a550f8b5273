//go:build cgo

package syntax

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// A Constant is an expression with one value throughout a transaction.
type Constant struct{ node node }

var constantClasses = setOf("CONSTANT CAST TYPE FUNCTION OPERATOR CASE COMPARISON CONJUNCTION BETWEEN")

func isConstant(n node) bool {
	return !some(n.all(), func(n node) bool {
		class := n.text("class")
		return class != "" && !constantClasses[class] && !readsClock(n) ||
			isVolatile(n) || isMethod(n) || isAggregate(n) || multipliers[n.function()] || n.text("collation") != ""
	})
}

// Literal returns the text of a bare string or whole number. A bare string
// takes the type of what it is compared with.
func (c Constant) Literal() (text string, isString, isInteger bool) {
	literal := c.node.child("literal")
	return literal.text("text"), literal.text("kind") == "STRING", literal.text("kind") == "INTEGER"
}

// Typed returns the parts of a literal such as DATE '2024-01-31', with the type in lower case, or nothing.
func (c Constant) Typed() (typeName, text string) {
	if text, isString, _ := (Constant{c.node.child("child")}).Literal(); isString && c.node.is("CAST") {
		return fold(c.node.child("type_expr").text("type_name")), text
	}
	return "", ""
}

// Cast returns the constant as a type.
func (c Constant) Cast(typeName string) Constant { return Constant{cast(named(c.node, ""), typeName)} }

// PassedTo returns a function's result for the constant.
func (c Constant) PassedTo(function string) Constant {
	return Constant{call(function, named(c.node, ""))}
}

// Beside returns the constant in the type that it takes when it is compared
// with what some steps make of a value of the given type.
func (c Constant) Beside(typeName string, steps []Step) Constant {
	subject := cast(constant("NULL_LITERAL", ""), typeName)
	for _, step := range steps {
		subject = step.appliedTo(subject)
	}
	return Constant{operator("OPERATOR_COALESCE", subject, named(c.node, ""))}
}

// Evaluate returns one row with the value of each constant. What fails is NULL.
func Evaluate(ctx context.Context, db *duck.DB, constants []Constant) (*duck.Table, error) {
	items := make([]node, len(constants))
	for i, c := range constants {
		items[i] = operator("OPERATOR_TRY", named(c.node, ""))
	}
	text, err := printQuery(ctx, db, selectFrom(nil, items...))
	if err != nil {
		return nil, err
	}
	return db.All(ctx, text)
}
