#!/usr/bin/env escript
%%! +sbwt none +sbwtdcpu none +sbwtdio none +MMmcs 30
%% Compiles for erlc.pl in one VM, and remembers each result under a digest of all that went in:
%% the compiler's code, the options, and the source after preprocessing.
%% It runs on OTP's bootstrap system, which has only part of kernel and stdlib.
-mode(compile).

-record(server, {cache :: string(), top :: string(), compiler :: binary()}).
-type job() :: {erl | yrl, Source :: string(), Options :: [term()]}.

%% Saves the compiler most of its garbage collections, and still fits a processor's cache.
-define(HEAP_WORDS, 250000).

-spec main([string()]) -> no_return().
main([Socket, Cache, Top]) ->
    ok = os:set_signal(sigterm, default),
    ok = filelib:ensure_dir(filename:join(Cache, "any")),
    true = code:set_path(code:get_path() -- ["."]),
    Compiler = digest_of(Top, "bootstrap/lib/{compiler,stdlib,kernel}/ebin/*.beam"),
    Server = #server{cache = Cache, top = Top, compiler = Compiler},
    {ok, Listener} = gen_tcp:listen(0, [{ifaddr, {local, Socket}}, binary, {packet, 4},
                                        {active, false}, {backlog, 512}]),
    register(folders, spawn_link(fun() -> share_folder(none, 0) end)),
    io:put_chars("ready\n"),
    accept(Listener, Server).

-spec accept(gen_tcp:socket(), #server{}) -> no_return().
accept(Listener, Server) ->
    {ok, Client} = gen_tcp:accept(Listener),
    {ok, Request} = gen_tcp:recv(Client, 0),
    [Folder | Words] = [unicode:characters_to_list(W) || W <- binary:split(Request, <<0>>, [global])],
    spawn_opt(fun() -> serve(Client, Folder, Words, Server) end, [{min_heap_size, ?HEAP_WORDS}]),
    accept(Listener, Server).

%% A VM has one working directory, so only jobs for the same one run side by side.
-spec share_folder(string() | none, non_neg_integer()) -> no_return().
share_folder(Current, Users) ->
    receive
        {enter, Job, Folder} when Folder =:= Current; Users =:= 0 ->
            ok = file:set_cwd(Folder),
            monitor(process, Job),
            Job ! entered,
            share_folder(Folder, Users + 1);
        {'DOWN', _, process, _, _} ->
            share_folder(Current, Users - 1)
    end.

%% Answers S for success, F for failure, or P to pass the command on to the real erlc.
-spec serve(gen_tcp:socket(), string(), [string()], #server{}) -> ok.
serve(Client, Folder, Words, Server) ->
    folders ! {enter, self(), Folder},
    receive entered -> ok end,
    Answer = try run(parse(Words, []), Folder, Server)
             catch _:_ -> "P"
             end,
    ok = gen_tcp:send(Client, Answer),
    gen_tcp:close(Client).

%% Crashes on whatever it does not know for certain.
-spec parse([string()], [term()]) -> job().
parse([[$-, Letter], Value | Rest], Options) when Letter =:= $I; Letter =:= $o; Letter =:= $D ->
    parse([[$-, Letter | Value] | Rest], Options);
parse(["-W" ++ _ | Rest], Options) ->
    parse(Rest, Options);
parse(["-pa", Folder | Rest], Options) ->
    code:add_patha(filename:absname(Folder)),
    parse(Rest, Options);
parse(["-I" ++ Folder | Rest], Options) ->
    parse(Rest, [{i, filename:absname(Folder)} | Options]);
parse(["-o" ++ Folder | Rest], Options) ->
    true = filelib:is_dir(Folder),
    parse(Rest, [{outdir, filename:absname(Folder)} | lists:keydelete(outdir, 1, Options)]);
parse(["-D" ++ Definition | Rest], Options) ->
    case lists:splitwith(fun(Char) -> Char =/= $= end, Definition) of
        {Name, "=" ++ Value} -> parse(Rest, [{d, list_to_atom(Name), term(Value)} | Options]);
        {Name, ""} -> parse(Rest, [{d, list_to_atom(Name)} | Options])
    end;
parse(["+" ++ Option | Rest], Options) ->
    parse(Rest, [term(Option) | Options]);
parse([Source], Options) ->
    Kind = maps:get(filename:extension(Source), #{".erl" => erl, ".yrl" => yrl}),
    {Kind, Source, lists:reverse(Options)}.

-spec term(string()) -> term().
term(Text) ->
    {ok, Tokens, _} = erl_scan:string(Text ++ "."),
    {ok, Term} = erl_parse:parse_term(Tokens),
    Term.

%% A failure is passed on too: the real erlc then says why, in its own words.
-spec run(job(), string(), #server{}) -> string().
run({erl, Source, Given}, Folder, Server = #server{top = Top}) ->
    false = lists:member(dabstr, Given),
    %% With this, -include_lib finds the tree's headers before the bootstrap's old copies.
    Options = Given ++ [{i, filename:join(Top, "lib")}],
    Compile = fun() ->
        {ok, _} = compile:file(Source, [no_spawn_compiler_process | Options])
    end,
    Forms = preprocess(Source, Options),
    case reads_only_its_forms(Forms, Options) of
        true -> remember({Folder, Options, Forms}, output(Source, ".beam", Given), Compile, Server);
        false -> Compile()
    end,
    "S";
run({yrl, Source, Options}, Folder, Server = #server{top = Top}) ->
    [] = lists:keydelete(outdir, 1, Options),
    Output = output(Source, ".erl", Options),
    Yecc = digest_of(Top, "lib/parsetools/{src/yecc*.erl,include/*.hrl}"),
    Generate = fun() -> {ok, _} = yecc:file(Source, [{parserfile, Output}, {report, false}]) end,
    remember({Folder, Output, Yecc, file:read_file(Source)}, Output, Generate, Server),
    "S".

-spec output(string(), string(), [term()]) -> string().
output(Source, Extension, Options) ->
    Name = filename:rootname(filename:basename(Source)) ++ Extension,
    filename:join(proplists:get_value(outdir, Options, "."), Name).

-spec preprocess(string(), [term()]) -> [term()].
preprocess(Source, Options) ->
    Includes = [".", filename:dirname(Source) | [Folder || {i, Folder} <- Options]],
    Macros = [Name || {d, Name} <- Options] ++ [{Name, Value} || {d, Name, Value} <- Options],
    {ok, Forms} = epp:parse_file(Source, [{includes, Includes}, {macros, Macros}]),
    Forms.

%% A transform may run any code. These two are part of the compiler's digest.
-spec reads_only_its_forms([term()], [term()]) -> boolean().
reads_only_its_forms(Forms, Options) ->
    All = lists:flatten([Options | [Own || {attribute, _, compile, Own} <- Forms]]),
    Transforms = [Module || {Kind, Module} <- All, Kind =:= parse_transform orelse
                                                   Kind =:= core_transform],
    not lists:keymember(error, 1, Forms) andalso
        lists:usort(Transforms) -- [ms_transform, sys_pre_attributes] =:= [].

-spec remember(term(), string(), fun(() -> term()), #server{}) -> ok.
remember(Inputs, Output, Make, #server{cache = Cache, compiler = Compiler}) ->
    <<Key:128>> = erlang:md5(term_to_binary({erlang:system_info(version), Compiler, Inputs})),
    Entry = filename:join(Cache, integer_to_list(Key, 36)),
    case recall(Entry) of
        {ok, Content} ->
            ok = file:write_file(Output, Content);
        none ->
            Make(),
            {ok, Content} = file:read_file(Output),
            Draft = Entry ++ "." ++ integer_to_list(os:system_time()),
            ok = file:write_file(Draft, [erlang:md5(Content), Content]),
            ok = file:rename(Draft, Entry)
    end.

-spec recall(string()) -> {ok, binary()} | none.
recall(Entry) ->
    case file:read_file(Entry) of
        {ok, <<Digest:16/binary, Content/binary>>} ->
            case erlang:md5(Content) of
                Digest -> {ok, Content};
                _ -> none
            end;
        _ ->
            none
    end.

-spec digest_of(string(), string()) -> binary().
digest_of(Top, Pattern) ->
    erlang:md5([begin
                    {ok, Content} = file:read_file(filename:join(Top, Name)),
                    [Name, Content]
                end || Name <- lists:sort(filelib:wildcard(Pattern, Top))]).
