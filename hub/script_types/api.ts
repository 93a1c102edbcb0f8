// What each route takes and gives, by its path after /api/v1/.
import type { components, paths } from "types/openapi";

export type Schema = components["schemas"];
export type Method = "POST" | "PUT" | "PATCH" | "DELETE";

export type Path<M extends string> = {
  [Full in keyof paths]: paths[Full] extends Record<M, object>
    ? Full extends `/api/v1/${infer P}`
      ? P
      : never
    : never;
}[keyof paths];

type Field<T, Name> = Name extends keyof T ? NonNullable<T[Name]> : never;
type OrEmpty<T> = [T] extends [never] ? Record<never, never> : T;
type Json<T> = Field<Field<T, "content">, "application/json">;
type Route<P extends string, M> = Field<Field<paths, `/api/v1/${P}`>, M>;
type Given<P extends string, M, Where> = OrEmpty<Field<Field<Route<P, M>, "parameters">, Where>>;

export type Query<P extends string, M> = Given<P, M, "query"> & Given<P, M, "path">;
// The generator marks a field that has a default as required, which is true only of answers.
export type Body<P extends string, M> = Partial<Json<Field<Route<P, M>, "requestBody">>>;
export type Answer<P extends string, M> = Json<Field<Field<Route<P, M>, "responses">, 200 | 201 | 202>>;
