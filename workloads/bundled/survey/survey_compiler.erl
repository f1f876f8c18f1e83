%% The compiler, the parser and the evaluator.
-module(survey_compiler).
-compile([export_all, nowarn_export_all]).
-type work() :: fun(() -> term()).

%% compile:forms/2 of a function with 3 clauses that match binaries and maps.
-spec compile_small() -> work().
compile_small() -> compiling(3).

%% compile:forms/2 of a function with 20 clauses that match binaries and maps.
-spec compile_large() -> work().
compile_large() -> compiling(20).

%% erl_scan:string/1 and erl_parse:parse_form/1 of a function with 50 clauses.
-spec scan_and_parse() -> work().
scan_and_parse() ->
    Text = source(50),
    fun() -> {function, _, route, 2, [_ | _]} = parse(Text) end.

%% erl_eval:exprs/2 of a comprehension over 200 integers.
-spec evaluate() -> work().
evaluate() ->
    {ok, Tokens, _} = erl_scan:string("lists:sum([N * N || N <- lists:seq(1, 200), N > 0])."),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    fun() -> {value, 2686700, _} = erl_eval:exprs(Expressions, erl_eval:new_bindings()) end.

-spec compiling(pos_integer()) -> work().
compiling(Clauses) ->
    Forms = [parse(Text) || Text <- ["-module(routes).", "-export([route/2]).", source(Clauses)]],
    Options = [no_spawn_compiler_process],
    fun() -> {ok, routes, <<"FOR1", _/binary>>} = compile:forms(Forms, Options) end.

-spec source(pos_integer()) -> string().
source(Clauses) ->
    Clause = "route(<<~b, Id:16, Rest/binary>>, #{n := N} = S) -> {Id + ~b, Rest, S#{n := N + 1}}",
    Each = [io_lib:format(Clause, [N, N]) || N <- lists:seq(1, Clauses)],
    lists:flatten([lists:join(";\n", Each), $.]).

-spec parse(string()) -> erl_parse:abstract_form().
parse(Text) ->
    {ok, Tokens, _} = erl_scan:string(Text),
    {ok, Form} = erl_parse:parse_form(Tokens),
    Form.
