//! `case`. Its file is read only when the test runs, so to the checker a cell is `any`. What is
//! worked out here is the type that its text is then read as: that of what it first meets.

use super::Body;
use super::requirements::ArgType;
use crate::syntax::Span;
use crate::typed::{Cell, Expr, Kind, Test, Type};

impl Body<'_, '_> {
    /// A new reading of a column, or with `None` of the whole row.
    pub(super) fn cell(&mut self, column: Option<&str>, span: Span) -> Expr {
        let Some(cells) = self.cells() else { return Expr::invalid(span) };
        let key = format!("{} {}", column.unwrap_or("row"), cells.len());
        cells.push(Cell { key: key.clone(), column: column.map(str::to_owned), ty: None });
        Expr::new(Kind::Field(Box::new(self.read(Test::CASE, span)), key), Type::Any, span)
    }

    /// Gives `value` this type, if it is a cell that has none yet.
    pub(super) fn expect_cell(&mut self, value: &Expr, ty: &Type) {
        match (&value.kind, ty.non_null()) {
            _ if self.test.is_none() => {}
            (_, Type::Never | Type::Invalid | Type::Time | Type::Duration) => {}
            // A cell names a file by its path.
            (_, ty) if self.checker.types.is_file(ty.innermost()) => {}
            (Kind::Field(of, key), ty) if of.kind == Kind::Local(Test::CASE) => {
                if let Some(cell) = self.cells().into_iter().flatten().rfind(|it| it.key == *key) {
                    cell.ty.get_or_insert_with(|| ty.clone());
                }
            }
            (Kind::Coalesce(a, b) | Kind::If(_, a, b), _) => {
                [a, b].into_iter().for_each(|it| self.expect_cell(it, ty));
            }
            (Kind::List(items), Type::List(element)) => {
                items.iter().for_each(|it| self.expect_cell(it, element));
            }
            (Kind::Object(fields), _) => {
                for (name, value) in fields {
                    let mut expected = self.checker.types.fields(ty).into_iter().flatten();
                    if let Some(ty) = expected.find(|it| it.name == *name).map(|it| it.ty.clone()) {
                        self.expect_cell(value, &ty);
                    }
                }
            }
            _ => {}
        }
    }

    /// The same for an operand of a function or an operator.
    pub(super) fn expect_cell_as(&mut self, value: &Expr, takes: ArgType) {
        let ty = match takes {
            ArgType::Text | ArgType::Zone => Type::String,
            ArgType::Int => Type::Int,
            ArgType::Number => Type::Float,
            ArgType::Texts => Type::String.list(),
            ArgType::List | ArgType::Summable | ArgType::Sortable => Type::Any.list(),
            ArgType::Numbers | ArgType::Object => Type::Any,
            ArgType::Anything
            | ArgType::Value
            | ArgType::Numeral
            | ArgType::Sequence
            | ArgType::Time
            | ArgType::Duration => return,
        };
        self.expect_cell(value, &ty);
    }

    /// For two values that may be equal. The literal `1` says only that the other is a number.
    pub(super) fn match_cells(&mut self, a: &Expr, b: &Expr) {
        for (cell, other) in [(a, b), (b, a)] {
            let is_literal = matches!(other.kind, Kind::Int(_));
            self.expect_cell(cell, if is_literal { &Type::Float } else { &other.ty });
        }
    }

    /// For two that are ordered or calculated with, where an int may meet a float.
    pub(super) fn combine_cells(&mut self, a: &Expr, b: &Expr, takes_text: bool) {
        for (cell, other) in [(a, b), (b, a)] {
            let ty = match &other.ty {
                ty if ty.is_text() => Type::String,
                ty if ty.is_number() || ty.is_dynamic() && !takes_text => Type::Float,
                ty => ty.clone(),
            };
            self.expect_cell(cell, &ty);
        }
    }

    fn cells(&mut self) -> Option<&mut Vec<Cell>> {
        self.test.as_mut()?.cells.as_mut()
    }
}
