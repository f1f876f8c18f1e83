%% Times a function inside the VM. It talks to otp-bisect through files in one folder:
%% it writes `ready', waits for `go', does the work, writes `done' and then stays idle.
-module(otp_bisect_call).
-export([main/0, halted/0, halted/1, halted/2, compile_sources/0, parse_transform/2]).

-define(LONG_CALL, 500000000).
-define(WARM_UP, 50000000).
-define(MEASUREMENT, 200000000).
-define(MOST_METRICS, 64).

-type work() :: fun(() -> term()).
-type errors() :: {Count :: non_neg_integer(), Latest :: term()}.
-type timing() :: {Calls :: pos_integer(), Nanoseconds :: integer(), Last :: term(), errors()}.

-spec main() -> no_return().
main() ->
    register(?MODULE, self()),
    {Mode, {Calls, Time, Last, {Errors, Error}}} = measure(os:getenv("OTP_BISECT_MODE"), entry()),
    Head = io_lib:format("~s ~b ~b ~b~n", [Mode, Calls, Time, Errors]),
    Shown = unicode:characters_to_binary(io_lib:format("~0tP~n", [Error, 12])),
    tell("done", [Head, Shown | metric_lines(Last)]),
    timer:sleep(infinity).

-spec entry() -> work().
entry() ->
    [Module | Names] = [list_to_atom(W) || W <- string:tokens(os:getenv("OTP_BISECT_CALL"), " ")],
    case code:ensure_loaded(Module) of
        {module, _} -> start_applications(string:tokens(os:getenv("OTP_BISECT_START", ""), " "));
        {error, Why} -> fail("cannot load the module ~tp: ~p", [Module, Why])
    end,
    case [{F, A} || F <- Names, A <- [0, 1], erlang:function_exported(Module, F, A)] of
        [{Name, 0} | _] -> fun Module:Name/0;
        [{Name, 1} | _] -> fun() -> Module:Name([]) end;
        [] -> fail("~tp exports none of ~tp with arity 0 or 1", [Module, Names])
    end.

-spec start_applications([string()]) -> ok.
start_applications([]) ->
    ok;
start_applications([Name | Names]) ->
    case application:ensure_all_started(list_to_atom(Name)) of
        {ok, _} -> start_applications(Names);
        {error, Why} -> fail("cannot start the application ~ts: ~tp", [Name, Why])
    end.

-spec measure(string(), work()) -> {once | repeat, timing()}.
measure("once", Work) ->
    await_probes(),
    {once, first_call(Work)};
measure("repeat", Work) ->
    {repeat, repeat(Work, first_call(Work))};
measure("choose", Work) ->
    case first_call(Work) of
        {_, Time, _, _} = First when Time >= ?LONG_CALL -> {once, First};
        First -> tell("repeating", ""), {repeat, repeat(Work, First)}
    end.

-spec first_call(work()) -> timing().
first_call(Work) ->
    Began = clock(),
    case in_process(fun() -> loop(Work, 0) end) of
        {returned, Timing} -> Timing;
        halted -> {1, clock() - Began, {?MODULE, halted}, {0, none}}
    end.

-spec repeat(work(), timing()) -> timing().
repeat(Work, {_, _, {?MODULE, halted}, _}) ->
    %% Each call ends its process, so each gets a new one.
    Call = fun() -> in_process(Work) end,
    _ = loop(Call, ?WARM_UP),
    await_probes(),
    loop(Call, ?MEASUREMENT);
repeat(Work, {_, Time, _, _}) ->
    _ = Time >= ?WARM_UP orelse in_process(fun() -> loop(Work, ?WARM_UP) end),
    await_probes(),
    {returned, Timing} = in_process(fun() -> loop(Work, ?MEASUREMENT) end),
    Timing.

%% The batches grow, so that reading the clock costs nothing beside even the shortest call.
-spec loop(work(), integer()) -> timing().
loop(Work, Duration) ->
    loop(Work, Duration, clock(), 0, {0, none}).

-spec loop(work(), integer(), integer(), non_neg_integer(), errors()) -> timing().
loop(Work, Duration, Began, Calls, Earlier) ->
    Batch = Calls div 4 + 1,
    {Last, Errors} = batch(Work, Batch, Earlier),
    case clock() - Began of
        Time when Time >= Duration -> {Calls + Batch, Time, metrics(Last), Errors};
        _ -> loop(Work, Duration, Began, Calls + Batch, Errors)
    end.

-spec batch(work(), pos_integer(), errors()) -> {term(), errors()}.
batch(Work, 1, Errors) ->
    Last = Work(),
    {Last, count(Last, Errors)};
batch(Work, Left, Errors) ->
    batch(Work, Left - 1, count(Work(), Errors)).

%% A call that gives up is quick, and must not pass for one that did its work. Of a list of
%% results only the first is looked at, since this is timed too.
-spec count(term(), errors()) -> errors().
count(Atom, {Count, _}) when
    Atom =:= error; Atom =:= notsup; Atom =:= enotsup; Atom =:= not_supported; Atom =:= unsupported
->
    {Count + 1, Atom};
count(Tuple, {Count, _}) when
    element(1, Tuple) =:= error; element(1, Tuple) =:= 'EXIT'; element(1, Tuple) =:= badrpc
->
    {Count + 1, Tuple};
count({Microseconds, Timed}, Errors) when is_integer(Microseconds), not is_list(Timed) ->
    count(Timed, Errors);
count([First | _], Errors) when not is_list(First) ->
    count(First, Errors);
count(_, Errors) ->
    Errors.

-spec in_process(work()) -> {returned, term()} | halted.
in_process(Work) ->
    {Pid, Monitor} = spawn_monitor(fun() -> ?MODULE ! {returned, Work()} end),
    receive
        {returned, _} = Returned ->
            receive {'DOWN', Monitor, _, _, _} -> Returned end;
        {halted, 0} ->
            exit(Pid, kill),
            receive {'DOWN', Monitor, _, _, _} -> halted end;
        {halted, Status} ->
            fail("the workload halted with ~tp", [Status]);
        {'DOWN', Monitor, _, _, Reason} ->
            fail("the workload crashed: ~tP", [Reason, 40])
    end.

-spec metrics(term()) -> [{atom() | binary(), number()}].
metrics(Map) when is_map(Map), map_size(Map) =< ?MOST_METRICS ->
    Pairs = maps:to_list(Map),
    case [Pair || {K, V} = Pair <- Pairs, is_atom(K) orelse is_binary(K), is_number(V)] of
        Pairs -> Pairs;
        _ -> []
    end;
metrics(_) ->
    [].

-spec metric_lines(term()) -> iolist().
metric_lines({?MODULE, halted}) -> [];
metric_lines(Pairs) -> [[io_lib:format("~w ", [V]), name(K), $\n] || {K, V} <- Pairs].

-spec name(atom() | binary()) -> binary().
name(Key) when is_atom(Key) -> name(atom_to_binary(Key, utf8));
name(Key) -> <<<<(max(Byte, $\s))>> || <<Byte>> <= Key>>.

-spec await_probes() -> ok.
await_probes() ->
    tell("ready", ""),
    await(path("go")).

-spec await(file:filename()) -> ok.
await(Path) ->
    case file:read_file_info(Path, [raw]) of
        {ok, _} -> ok;
        {error, _} -> receive after 5 -> await(Path) end
    end.

-spec tell(string(), iodata()) -> ok.
tell(Name, Text) ->
    ok = file:write_file(path("draft"), Text),
    ok = file:rename(path("draft"), path(Name)).

-spec path(string()) -> file:filename().
path(Name) ->
    filename:join(os:getenv("OTP_BISECT_CONTROL"), Name).

-spec clock() -> integer().
clock() ->
    erlang:convert_time_unit(erlang:monotonic_time(), native, 1000000000).

-spec fail(io:format(), [term()]) -> no_return().
fail(Format, Arguments) ->
    tell("failed", unicode:characters_to_binary(io_lib:format(Format, Arguments))),
    timer:sleep(infinity).

%% The work, when it is a module's compile time that is judged.
-spec compile_sources() -> ok.
compile_sources() ->
    Options = [binary, report_errors, {i, "."}, {i, "include"}, {i, "../include"}],
    Compile = fun(File) -> {ok, _, _} = compile:file(File, Options) end,
    lists:foreach(Compile, filelib:wildcard("*.erl")).

%% Scripts often end by halting the VM. That must end the call, and leave the VM to the probes.
-spec parse_transform(term(), [term()]) -> term().
parse_transform({call, At, Function, Arguments}, Options) ->
    Called =
        case length(Arguments) =< 2 andalso halts(Function) of
            true -> {remote, At, {atom, At, ?MODULE}, {atom, At, halted}};
            false -> parse_transform(Function, Options)
        end,
    {call, At, Called, parse_transform(Arguments, Options)};
parse_transform({attribute, _, _, _} = Attribute, _) ->
    Attribute;
parse_transform(Tuple, Options) when is_tuple(Tuple) ->
    list_to_tuple(parse_transform(tuple_to_list(Tuple), Options));
parse_transform(List, Options) when is_list(List) ->
    [parse_transform(Item, Options) || Item <- List];
parse_transform(Leaf, _) ->
    Leaf.

-spec halts(term()) -> boolean().
halts({atom, _, halt}) -> true;
halts({remote, _, {atom, _, erlang}, {atom, _, halt}}) -> true;
halts({remote, _, {atom, _, init}, {atom, _, stop}}) -> true;
halts(_) -> false.

-spec halted() -> no_return().
halted() -> halted(0).

-spec halted(term(), list()) -> no_return().
halted(Status, _Options) -> halted(Status).

-spec halted(term()) -> no_return().
halted(Status) ->
    case whereis(?MODULE) of
        undefined -> erlang:halt(Status);
        Timer -> Timer ! {halted, Status}, exit(self(), kill), timer:sleep(infinity)
    end.
