//! Reads an attribute's arguments, and checks them against the function.

use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};
use syn::{
    Error, FnArg, Ident, LitInt, PatType, ReceiverKind, Result, ReturnType, Signature, Token, Type,
    parse_quote,
};

/// The longest tuple of arguments that `llgrad-api` takes.
const MOST_ACTIVE: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Forward,
    Reverse,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Const,
    /// By value, in reverse mode.
    Active {
        is_needed: bool,
    },
    /// `Duplicated` or `Dual`.
    Shadowed {
        is_needed: bool,
    },
}

pub struct Request {
    pub name: Ident,
    pub params: Vec<Activity>,
    pub result: Activity,
}

impl Request {
    pub fn new(mode: Mode, arguments: TokenStream, function: &Signature) -> Result<Self> {
        let (name, words) = parse.parse2(arguments)?;
        let (count, has_result) = (function.inputs.len(), result_of(function).is_some());
        if !(count + usize::from(has_result)..=count + 1).contains(&words.len()) {
            let result = if has_result { ", and one for the result" } else { "" };
            let problem = format!("expected an activity for each of the {count} parameters{result}");
            return Err(Error::new(name.span(), problem));
        }
        let typed = words.iter().zip(&function.inputs);
        let params =
            typed.map(|(word, param)| of_param(mode, word, &type_of(param))).collect::<Result<Vec<_>>>()?;
        let result = words.get(count).filter(|_| has_result).map(|word| of_result(mode, word)).transpose()?;
        let active = params.iter().filter(|&&activity| activity != Activity::Const).count();
        if !(1..=MOST_ACTIVE).contains(&active) {
            let problem =
                format!("from 1 to {MOST_ACTIVE} parameters must be active; a struct can hold more");
            return Err(Error::new(name.span(), problem));
        }
        Ok(Self { name, params, result: result.unwrap_or(Activity::Const) })
    }
}

fn parse(input: ParseStream) -> Result<(Ident, Vec<Ident>)> {
    let (name, mut words) = (input.parse()?, Vec::new());
    while !input.is_empty() && input.parse::<Token![,]>().map(|_| !input.is_empty())? {
        match input.parse::<Option<LitInt>>()? {
            Some(width) if width.base10_digits() == "1" => {}
            Some(width) => return Err(Error::new(width.span(), "llgrad takes one direction at a time")),
            None => words.push(input.parse()?),
        }
    }
    Ok((name, words))
}

pub fn type_of(param: &FnArg) -> Type {
    match param {
        FnArg::Typed(PatType { ty, .. }) => ungrouped(ty).clone(),
        FnArg::Receiver(receiver) => match &receiver.kind {
            ReceiverKind::Typed(_, ty) => ungrouped(ty).clone(),
            ReceiverKind::Reference(_, lifetime, mutability) => parse_quote!(& #lifetime #mutability Self),
            _ => parse_quote!(Self),
        },
    }
}

fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(parenthesised) => ungrouped(&parenthesised.elem),
        _ => ty,
    }
}

pub fn result_of(function: &Signature) -> Option<&Type> {
    let ReturnType::Type(_, ty) = &function.output else { return None };
    Some(&**ty).filter(|ty| !matches!(ty, Type::Tuple(tuple) if tuple.elems.is_empty()))
}

fn read(mode: Mode, word: &Ident) -> Result<Activity> {
    let text = word.to_string();
    let is_needed = !text.ends_with("Only");
    match (mode, text.strip_suffix("Only").unwrap_or(&text)) {
        (_, "Const") if is_needed => Ok(Activity::Const),
        (Mode::Reverse, "Active") => Ok(Activity::Active { is_needed }),
        (Mode::Reverse, "Duplicated") | (Mode::Forward, "Dual") => Ok(Activity::Shadowed { is_needed }),
        (Mode::Reverse, _) => {
            Err(Error::new(word.span(), "expected Const, Active, ActiveOnly, Duplicated or DuplicatedOnly"))
        }
        (Mode::Forward, _) => Err(Error::new(word.span(), "expected Const, Dual or DualOnly")),
    }
}

fn of_param(mode: Mode, word: &Ident, ty: &Type) -> Result<Activity> {
    let problem = match (read(mode, word)?, matches!(ty, Type::Reference(_) | Type::Ptr(_))) {
        (Activity::Active { .. }, true) => "a reference or a pointer takes Duplicated",
        (Activity::Shadowed { .. }, false) if mode == Mode::Reverse => {
            "Duplicated is for a type that is written with `&` or `*`; any other takes Active"
        }
        (activity, _) => return Ok(activity),
    };
    Err(Error::new(word.span(), problem))
}

fn of_result(mode: Mode, word: &Ident) -> Result<Activity> {
    match read(mode, word)? {
        Activity::Shadowed { .. } if mode == Mode::Reverse => {
            Err(Error::new(word.span(), "a result takes Const, Active or ActiveOnly"))
        }
        activity => Ok(activity),
    }
}
