//! The methods of `Option`, and those of `bool` that make one.

use crate::{Value, func};

#[func(extend)]
impl<T> OptionMethods<T> for Option<T> {
    #[inline(always)]
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    #[inline(always)]
    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    #[inline(always)]
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    #[inline(always)]
    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    #[inline(always)]
    fn unwrap(self) -> T {
        let Some(value) = self else { panic!("called `Option::unwrap()` on a `None` value") };
        value
    }

    #[inline(always)]
    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    #[inline(always)]
    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { default() }
    }

    #[inline(always)]
    fn unwrap_or_default(self) -> T
    where
        T: Default + Value,
    {
        self.unwrap_or(T::default())
    }

    #[inline(always)]
    fn map<U: Value, F: FnOnce(T) -> U>(self, change: F) -> Option<U> {
        Some(change(self?))
    }

    #[inline(always)]
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, change: F) -> U {
        if let Some(value) = self { change(value) } else { default }
    }

    #[inline(always)]
    fn map_or_else<U>(self, default: impl FnOnce() -> U, change: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { change(value) } else { default() }
    }

    #[inline(always)]
    fn and<U: Value>(self, other: Option<U>) -> Option<U> {
        self?;
        other
    }

    #[inline(always)]
    fn and_then<U: Value, F: FnOnce(T) -> Option<U>>(self, next: F) -> Option<U> {
        next(self?)
    }

    #[inline(always)]
    fn or(self, other: Option<T>) -> Option<T> {
        if let Some(value) = self { Some(value) } else { other }
    }

    #[inline(always)]
    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if let Some(value) = self { Some(value) } else { other() }
    }

    #[inline(always)]
    fn filter(self, test: impl FnOnce(&T) -> bool) -> Option<T>
    where
        T: Value,
    {
        let value = self?;
        test(&value).then_some(value)
    }

    #[inline(always)]
    fn zip<U: Value>(self, other: Option<U>) -> Option<(T, U)>
    where
        T: Value,
    {
        Some((self?, other?))
    }

    #[inline(always)]
    fn as_ref(&self) -> Option<&T>
    where
        T: Value,
    {
        if let Some(value) = self { Some(value) } else { None }
    }

    #[inline(always)]
    fn as_mut(&mut self) -> Option<&mut T>
    where
        T: Value,
    {
        if let Some(value) = self { Some(value) } else { None }
    }

    #[inline(always)]
    fn take(&mut self) -> Option<T>
    where
        T: Value,
    {
        std::mem::replace(self, None)
    }

    #[inline(always)]
    fn replace(&mut self, value: T) -> Option<T> {
        std::mem::replace(self, Some(value))
    }
}

#[func(extend)]
impl<T: Value + Copy> BorrowedOptionMethods<T> for Option<&T> {
    #[inline(always)]
    fn copied(self) -> Option<T> {
        Some(*self?)
    }
}

#[func(extend)]
impl BoolMethods for bool {
    #[inline(always)]
    fn then<T: Value, F: FnOnce() -> T>(self, make: F) -> Option<T> {
        if self { Some(make()) } else { None }
    }

    #[inline(always)]
    fn then_some<T: Value>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}
